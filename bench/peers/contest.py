"""Times lanefold and its rivals on one workload, and checks their answers."""

import hashlib
import pickle
import time
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import answers
import cores
import polars as pl
import pyarrow as pa
from entrants import lanefold_in, rivals_in
from loading import BUILD
from queries import Changelog, PricingSummary, Way
from tables import Q1_ANSWER
from workloads import Workload

OURS = "lanefold"
#: A rival is dropped after its first run if that took this many times as long as the fastest rival's,
FAR_BEHIND = 2
#: unless the run was so short that warming up may explain it.
SHORT_SECONDS = 0.1
#: Noise, or the first touch of fresh memory, may explain a run this long, so the rival gets another.
SECOND_CHANCE_SECONDS = 1
#: One thread takes about twice as long as two at most, so a rival this far behind on two is not run on one.
HOPELESS = 3
MOST_TURNS = 15

#: Nanoseconds a row in each turn, by engine.
Times = dict[str, list[float]]
#: An engine's name, and the number of one of its ways.
Formulation = tuple[str, int]


@dataclass
class Entrant:
    name: str
    way: Way
    number: int = 0
    seconds: list[float] = field(default_factory=list)

    @property
    def key(self) -> Formulation:
        return self.name, self.number

    def run(self) -> tuple[float, Any]:
        start = time.perf_counter()
        result = self.way.run()
        elapsed = time.perf_counter() - start
        return self.way.own_seconds(result) if self.way.own_seconds else elapsed, result

    def wants_a_turn(self) -> bool:
        """At least three turns, or two if they take seconds, and more while they are quick."""
        turns, spent = len(self.seconds), sum(self.seconds)
        return turns < 2 or (turns < 3 and spent < 1.5) or (turns < MOST_TURNS and spent < 0.3)


@dataclass
class Rivals:
    """What a race leaves for later runs of lanefold alone."""

    expected: pl.DataFrame | None = None
    times: dict[int, Times] = field(default_factory=dict)


class Contest:
    def __init__(self, workload: Workload, reuse_rivals: bool) -> None:
        self._workload = workload
        self._hopeless: set[Formulation] = set()
        self._checked: set[Formulation] = set()
        cores.pin(2)
        self._data: pa.Table = workload.data()
        # An answer's digest depends on Polars' hash.
        key = hashlib.sha256(f"{workload.title} {self._data.num_rows} {pl.__version__}".encode()).hexdigest()
        self._file = BUILD / "rivals" / key[:16]
        # The plain loop is quick, so a changelog is always set beside a time of the same run.
        self._reuses = reuse_rivals and self._file.exists() and workload.section != "changelog"
        self._rivals: Rivals = pickle.loads(self._file.read_bytes()) if self._reuses else Rivals(self._known_answer())

    def run(self) -> dict[str, Any]:
        # Two threads come first, since on one thread Polars gives only its time, and no answer to check against.
        counts = [1] if self._workload.section == "changelog" else [2, 1]
        heats = {threads: self._heat(threads) for threads in counts}
        if not self._reuses:
            self._file.parent.mkdir(exist_ok=True)
            self._file.write_bytes(pickle.dumps(self._rivals))
        assert self._rivals.expected is not None
        outcome = {
            "section": self._workload.section,
            "name": self._workload.name,
            "target": self._workload.target,
            "result_rows": self._rivals.expected["len"].sum(),
            "heats": [_standing(heats[threads]) for threads in sorted(counts)],
        }
        if len(counts) == 2:  # By Amdahl's law, two threads take s + (1 - s) / 2 of the time of one.
            speedup = median(heats[1][OURS]) / median(heats[2][OURS])
            outcome |= {"speedup": round(speedup, 3), "serial_share": round(min(max(2 / speedup - 1, 0), 1), 3)}
        return outcome

    def _known_answer(self) -> pl.DataFrame | None:
        query = self._workload.query
        if isinstance(query, PricingSummary):
            return answers.digest(pl.DataFrame(Q1_ANSWER, orient="row"), query)
        if isinstance(query, Changelog):
            return answers.digest(answers.of_live_rows(pl.DataFrame(self._data), query), query)
        return None

    def _check(self, entrant: Entrant, result: Any) -> None:
        if entrant.way.answer is None:
            return
        found = answers.digest(entrant.way.answer(result), self._workload.query)
        if self._rivals.expected is None:
            self._rivals.expected = found
        elif difference := answers.difference(found, self._rivals.expected, self._workload.query):
            raise SystemExit(f"{self._workload.title}: {entrant.name} gives another answer. {difference}")

    def _heat(self, threads: int) -> Times:
        section, asked = self._workload.section, (self._data, self._workload.query, threads)
        cores.pin(threads)
        engines = {} if self._reuses else rivals_in(section)
        rivals = [
            Entrant(name + way.setting, way, number)
            for name, ways in engines.items()
            for number, way in enumerate(ways(*asked))
        ]
        rivals = [entrant for entrant in rivals if entrant.key not in self._hopeless]
        ours = [Entrant(OURS, way) for way in lanefold_in(section)(*asked)]
        running = self._contenders(rivals) + ours
        for entrant in ours:
            self._check(entrant, entrant.run()[1])
        while running := [entrant for entrant in running if entrant.wants_a_turn()]:
            for entrant in running:
                entrant.seconds.append(entrant.run()[0])
        return self._fastest_ways(ours) | self._rivals.times.setdefault(threads, self._fastest_ways(rivals))

    def _contenders(self, rivals: list[Entrant]) -> list[Entrant]:
        """Warms each up. That is the only time of those that are left out."""
        quickest: dict[Formulation, float] = {}

        def limit(factor: int = FAR_BEHIND) -> float:
            return max(factor * min(quickest.values()), SHORT_SECONDS)

        def try_out(entrant: Entrant) -> None:
            spent, result = entrant.run()
            quickest[entrant.key] = min(spent, quickest.get(entrant.key, spent))
            if spent <= limit() and entrant.key not in self._checked:
                self._check(entrant, result)
                self._checked.add(entrant.key)

        for entrant in rivals:
            try_out(entrant)
        for entrant in rivals:
            if limit() < quickest[entrant.key] < SECOND_CHANCE_SECONDS:
                try_out(entrant)
        for entrant in rivals:
            spent = quickest[entrant.key]
            entrant.seconds = [spent] if spent > limit() else []
            if spent > limit(HOPELESS):
                self._hopeless.add(entrant.key)
        return [entrant for entrant in rivals if not entrant.seconds]

    def _fastest_ways(self, entrants: list[Entrant]) -> Times:
        times: Times = {}
        for entrant in sorted(entrants, key=lambda entrant: (len(entrant.seconds) == 1, median(entrant.seconds))):
            times.setdefault(entrant.name, [round(1e9 * spent / self._data.num_rows, 3) for spent in entrant.seconds])
        return times


def _standing(times: Times) -> dict[str, Any]:
    # A rival that was dropped was not checked, so its time never counts.
    medians = {name: median(turns) for name, turns in times.items() if len(turns) > 1}
    ours = medians.pop(OURS)
    rival = min(medians, key=medians.__getitem__)
    return {"ours": ours, "rival": rival, "theirs": medians[rival], "lead": medians[rival] / ours, "turns": times}
