"""What a learner has done with one step. Verdicts are worked out from that, never kept."""

from dataclasses import dataclass, replace

from stridelens.ops.base.errors import Error
from stridelens.ops.layers import summary
from stridelens.ops.layers.problem import Problem
from stridelens.ops.operators.fixes import Fix

from . import goals, numbers, reasons
from .questions import Feedback, Question


@dataclass(frozen=True)
class Reply:
    """A press of Check, or with `shown` of Show me, while the layer was `problem`."""

    problem: Problem
    given: float | str | None = None
    shown: bool = False


def _told(question: Question) -> str:
    if not question.ask:
        return f"The answer is: {question.answer}"
    return f"The answer is {numbers.shown(numbers.answer(question))}. {numbers.working(question)}"


def _number_verdict(question: Question, given: float) -> Feedback:
    right = numbers.answer(question)
    if numbers.agree(given, right):
        return Feedback(True, f"Right: {numbers.shown(right)}. {numbers.working(question)}")
    parts = (f"Not {numbers.shown(given)}.", reasons.reason(question, given), _told(question))
    return Feedback(False, " ".join(filter(None, parts)))


def _one_way(question: Question, found: Problem) -> str:
    change = Fix(found.request()).words(question.problem.request())
    return f"One way is {change}. {summary.sentence(replace(question, problem=found).plan())}"


def judge(question: Question, reply: Reply) -> Feedback:
    if question.is_goal and reply.shown:
        return Feedback(False, _one_way(question, reply.problem))
    if question.is_goal:
        return goals.judge(question, reply.problem)
    question = replace(question, problem=reply.problem)
    if reply.given is None:
        return Feedback(False, _told(question))
    if question.is_number:
        return _number_verdict(question, float(reply.given))
    if reply.given == question.answer:
        return Feedback(True, f"Right: {question.answer}")
    return Feedback(False, f"Not that one. {_told(question)}")


@dataclass(frozen=True)
class Attempt:
    """A learner's work on one step. `problem` has their edits; only the `first` reply scores."""

    question: Question
    problem: Problem
    first: Reply | None = None
    last: Reply | None = None

    @classmethod
    def at(cls, question: Question) -> "Attempt":
        return cls(question, question.problem)

    def _replied(self, reply: Reply) -> "Attempt":
        return replace(self, problem=reply.problem, first=self.first or reply, last=reply)

    def checked(self, given: float | str | None = None) -> "Attempt":
        return self._replied(Reply(self.problem, given))

    def shown(self) -> "Attempt":
        found = goals.solution(self.question) if self.question.is_goal else None
        return self._replied(Reply(found or self.problem, shown=True))

    def edited(self, problem: Problem) -> "Attempt":
        return replace(self, problem=problem)

    def concealed(self) -> "Attempt":
        """The question as it was first put. The score keeps the first reply."""
        return replace(self, problem=self.question.problem, last=None)

    @property
    def current(self) -> Question:
        """The question, asked of the layer that is on screen."""
        return replace(self.question, problem=self.problem)

    @property
    def is_revealed(self) -> bool:
        return self.last is not None or self.question.is_text

    @property
    def is_edited(self) -> bool:
        return self.problem != self.question.problem and not self.question.is_goal

    @property
    def verdict(self) -> Feedback | None:
        """Always about the layer that is on screen."""
        if self.last and self.question.is_goal:
            unchanged = self.last.problem == self.problem
            return judge(self.question, self.last if unchanged else Reply(self.problem))
        if not self.is_edited:
            if self.last and self.last.problem != self.problem:
                return judge(self.question, Reply(self.problem, shown=True))
            return judge(self.question, self.last) if self.last else None
        try:
            return self._edited_verdict()
        except Error as error:
            return Feedback(False, str(error))

    def _edited_verdict(self) -> Feedback:
        described = Feedback(False, summary.summary(self.current.plan()))
        if not self.question.is_number:
            return described
        try:
            if self.last and self.last.problem == self.problem:
                return judge(self.question, self.last)
            return Feedback(False, f"You have changed the layer. {_told(self.current)}")
        except Error:  # the window asked about is gone
            return described

    @property
    def is_closed(self) -> bool:
        """Whether the closing words are due, and true of the layer on screen."""
        if not self.question.is_goal:
            return self.is_revealed and not self.is_edited
        return self.last is not None and goals.judge(self.question, self.problem).right

    @property
    def introduction(self) -> str:
        """A goal's text may describe the layer that it starts from, so it goes once that is met."""
        return "" if self.question.is_goal and self.is_closed else self.question.text

    @property
    def score(self) -> Feedback:
        return judge(self.question, self.first) if self.first else Feedback(False, "Not answered.")
