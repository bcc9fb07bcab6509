"""A logger: the learning curve as a CSV file in the run folder."""

from qexp.extend import Logger


class CurveFile(Logger):
    def start(self, config, folder):
        self.path = folder / "curve.csv"
        self.path.write_text("iteration,validation\n")

    def log(self, row):
        with self.path.open("a") as file:
            print(row["iteration"], row["validation/mean"], sep=",", file=file)
