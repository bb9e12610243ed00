"""Handlers for which the test answers, so that no process runs and the order is the test's."""

from tenure.authority.provisioning.finishing import finish
from tenure.authority.provisioning.runs import Result
from tenure.authority.provisioning.starting import Starter, observe
from tenure.authority.records import find
from tenure.store.tables import clusters

COMMANDS = {"create": ["true"], "modify": ["true"], "delete": ["true"]}


class Puppet:
    def __init__(self, site):
        self.site = site
        # The runs that have not been answered, by lease; and what every run was given.
        self.running, self.calls = {}, []
        self._server = 0
        self.connect()

    def connect(self, **changes):
        own = {"actions": {"reboot": ["true"]}, "retries": 0, "timeout": "1d"}
        connector = {"kind": "handler", **COMMANDS, "types": {"network": COMMANDS}, **own}
        self.site.apply({"clusters": [{"name": "hpc", "connector": connector | changes}]})

    def begin(self):
        """One pass. Gives the operation that it began for each lease."""

        def start(tx):
            cluster = find(tx, clusters, "hpc")
            if cluster.connector.get("mode") == "observe":
                return observe(tx, cluster)
            return Starter(tx, cluster, [self._server]).start(lambda by: by != [self._server])

        runs = self.site.authority.write(start).runs
        assert self.running.keys().isdisjoint(run.lease_id for run in runs)
        self.running |= {run.lease_id: run for run in runs}
        self.calls += [run.document for run in runs]
        return {run.lease_id: run.step.operation for run in runs}

    def answer(self, id_, *, fails=False):
        self.finish(self.running.pop(id_), fails=fails)

    def finish(self, run, *, fails=False):
        result = Result("no.") if fails else Result(None, outputs={"name": f"vm-{run.lease_id}"})
        self.site.authority.write(lambda tx: finish(tx, run, result))

    def settle(self, *failing):
        """Until nothing more is due at this time. The operations named fail."""
        while self.begin() or self.running or self.begin():
            for id_, run in list(self.running.items()):
                self.answer(id_, fails=run.step.operation in failing)

    def crash(self):
        """The next pass is another server's, and finds the runs dead."""
        self.running, self._server = {}, self._server + 1

    def operations(self, lease):
        return [call["operation"] for call in self.calls if call["id"] == lease.id]
