"""Putting a job's input, running it and reading its output."""

from itertools import count


class Workbench:
    def __init__(self, fs, folder):
        self.fs, self.folder, self.input = fs, folder, f"{folder}/in"
        self._outputs = (f"{folder}/out{number}" for number in count())

    def put(self, data, name="a.txt", **options):
        data = data.encode() if isinstance(data, str) else data
        self.fs.write_bytes(f"{self.input}/{name}", data, **options)
        return f"{self.input}/{name}"

    def new_output(self):
        self.output = next(self._outputs)
        return self.output

    def run(self, job, inputs=None, **options):
        """The lines of all the parts, in order. The job's result is kept in `result`."""
        self.result = job.run(inputs or self.input, self.new_output(), **options)
        return self.lines()

    def submit(self, job):
        return job.submit(self.input, self.new_output())

    def names(self):
        return [file.name for file in self.fs.listdir(self.output)]

    def parts(self, prefix="part-"):
        files = (f"{self.output}/{name}" for name in self.names() if name.startswith(prefix))
        texts = (self.fs.read_bytes(file).decode(errors="surrogateescape") for file in files)
        return [text.split("\n")[:-1] for text in texts]

    def lines(self, prefix="part-"):
        return [line for part in self.parts(prefix) for line in part]
