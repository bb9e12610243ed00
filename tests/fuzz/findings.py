"""What a fuzz run found, with each kind of fault once."""

import traceback


class Findings(dict):
    def add(self, kind, example):
        self.setdefault(kind, example[:3000])

    def add_exception(self, error, example):
        """Its kind is the last line of Tenure's that it passed through."""
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if "/src/tenure/" in frame.filename] or frames
        place = f"{own[-1].filename.rpartition('/src/')[2]}:{own[-1].lineno}"
        path = " > ".join(frame.name for frame in own[-6:])
        self.add(f"{type(error).__name__} at {place}", f"{str(error)[:300]}\n  {path}\n  {example}")

    def __str__(self):
        return "\n\n".join(f"{kind}: {example}" for kind, example in self.items())
