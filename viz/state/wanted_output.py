"""The output that a user wants of their layer."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from stridelens.ops.base.errors import Error
from stridelens.ops.layers.problem import Problem
from stridelens.ops.layers.solving import question_marks, solutions
from stridelens.ops.layers.solving.solutions import Solutions
from stridelens.ops.layers.solving.ways import Way
from stridelens.ops.reading.shapes import shape_text

from .home import Part, Query
from .work import Work


def is_open(work: Work) -> bool:
    """A ? that the reader takes, as in a comment or for the batch size, asks nothing."""
    return any(map(question_marks.has_mark, vars(work.problem).values())) and not work.request()


@lru_cache(maxsize=32)
def _solved(problem: Problem, output: str) -> Solutions | Error:
    try:
        if is_open(Work(problem)):
            return solutions.solve(
                problem.call, problem.shape, problem.weight, problem.dtype, output
            )
        return solutions.reach(problem.request(), output)
    except Error as error:
        return error


@dataclass
class WantedOutput(Part):
    """The answers for `asked` stay on offer while the user looks at one after another."""

    output: str = ""
    asked: Problem | None = None

    @classmethod
    def opened(cls, query: Query) -> Self:
        return cls(query.get("output", ""))

    def query(self) -> Query:
        return {"output": self.output} if self.output else {}

    def found(self) -> Solutions | Error | None:
        return _solved(self.asked, self.output) if self.asked and self.output.strip() else None

    def _offers(self, problem: Problem) -> bool:
        found = self.found()
        ways = found.ways if isinstance(found, Solutions) else ()
        return any(Problem.of(way.layer.request) == problem for way in ways)

    def _is_about(self, work: Work) -> bool:
        return work.problem == self.asked or self._offers(work.problem)

    def still_offers(self, way: Way, work: Work) -> bool:
        return self._is_about(work) and self._offers(Problem.of(way.layer.request))

    def follow(self, work: Work, last_output: tuple[int, ...] | None) -> None:
        """A new ? asks for the output that was last seen. Any other edit clears it."""
        if self._is_about(work):
            return
        if is_open(work):
            self.change(output=self.output or shape_text(last_output), asked=work.problem)
        elif self.output and self.asked is None:
            self.change(asked=work.problem)
        elif self.asked:
            self.change(output="", asked=None)
