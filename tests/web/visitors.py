"""Plain HTTP clients that keep cookies, as a browser does."""

import re

import httpx


class Visitor(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, follow_redirects=True, trust_env=False, verify=False)

    @property
    def is_signed_in(self):
        return self.get("/portal").raise_for_status().url.path != "/portal/sign-in"

    @property
    def csrf(self):
        return re.search(r'name="csrf" value="(\w+)"', self.get("/portal").text)[1]
