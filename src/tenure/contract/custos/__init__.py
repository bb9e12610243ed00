"""Apache Airavata Custos's allocation API. Being in submodules keeps all this out of /v1."""
