"""The thread that runs the model."""

from __future__ import annotations

import concurrent.futures
import logging
import queue
import threading
from collections.abc import Iterable

from .. import _core, _host
from ..llm import model
from .choices import Choice

_log = logging.getLogger("samebits")


class Engine:
    """Steps a scheduler while there are choices. One leaves as soon as it `has_ended`.

    Other threads hash and rank the logits of one step while the next runs.
    """

    def __init__(self, of: model, replies: int, cache_tokens: int) -> None:
        self._scheduler = _core.make_scheduler(of._native, replies, cache_tokens)
        self._arrivals: queue.SimpleQueue[Choice | None] = queue.SimpleQueue()
        self._running: dict[int, Choice] = {}
        self._helpers = concurrent.futures.ThreadPoolExecutor(thread_name_prefix="logits")
        self._helping: list[concurrent.futures.Future[None]] = []
        self._thread = threading.Thread(target=self._run, name="engine", daemon=True)
        self._thread.start()

    def add(self, choices: Iterable[Choice]) -> None:
        for choice in choices:
            self._arrivals.put(choice)

    def close(self) -> None:
        self._arrivals.put(None)
        self._thread.join()
        self._helpers.shutdown()

    def _run(self) -> None:
        while self._take_arrivals():
            for number in [x for x, choice in self._running.items() if choice.has_ended]:
                self._scheduler.remove(number)
                del self._running[number]
            try:
                self._step()
            except Exception:
                _log.exception("a step of the model failed")
                concurrent.futures.wait(self._helping)
                for choice in self._running.values():
                    choice.fail("the model could not be run; the server's log has the cause")

    def _take_arrivals(self) -> bool:
        """It waits if nothing runs. False if it is time to stop."""
        while not self._running or not self._arrivals.empty():
            if (choice := self._arrivals.get()) is None:
                return False
            try:
                asked = choice.settings.request(choice.prompt.tokens)
                self._running[self._scheduler.add(asked, choice.owner, choice.logits_from)] = choice
            except Exception as fault:
                choice.fail(str(fault))
        return True

    def _step(self) -> None:
        made = self._scheduler.step()
        while self._helping:
            self._helping.pop().result()
        for number, logits, token, is_last, fault in made:
            choice = self._running.pop(number) if is_last else self._running[number]
            if logits is None:
                self._hand(choice, logits, token, is_last, fault)
            else:
                job = self._helpers.submit(self._hand, choice, logits, token, is_last, fault)
                self._helping.append(job)

    @staticmethod
    def _hand(
        choice: Choice, logits: _core.Tensor | None, token: int | None, is_last: bool, fault: str
    ) -> None:
        if choice.has_ended:
            return
        if fault:
            return choice.fail(fault)
        try:
            choice.take(None if logits is None else _host.to_numpy(logits), token, is_last)
        except Exception:
            _log.exception("a reply failed")
            choice.fail("the reply could not be written; the server's log has the cause")
