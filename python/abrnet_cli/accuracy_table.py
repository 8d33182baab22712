"""Accuracy by class and SNR, for `abrnet replay`."""

from collections import Counter
from collections.abc import Iterable, Sequence


class AccuracyTable:
    """Counts results against their truth. Classes that the model lacks are kept out of every accuracy."""

    KEYS = ("true_label", "true_snr", "label")

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = classes
        self._counts: Counter[tuple[str, int, str]] = Counter()

    def add(self, results: Iterable[tuple[str, int, str]]) -> None:
        """Each result is its values of `KEYS`."""
        self._counts.update(results)

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [self._known_classes(), self._other_classes()]))

    def _known_classes(self) -> str:
        seen: Counter[tuple[str, int | str]] = Counter()
        right: Counter[tuple[str, int | str]] = Counter()
        for (truth, snr, label), count in self._counts.items():
            if truth in self._classes:
                for cell in ((truth, snr), (truth, "all"), ("all", snr), ("all", "all")):
                    seen[cell] += count
                    right[cell] += count * (label == truth)
        if not seen:
            return ""
        columns = [name for name in self._classes if seen[name, "all"]] + ["all"]
        levels = sorted({snr for _, snr in seen if isinstance(snr, int)})
        rows: list[int | str] = [*levels, "all"]

        def line(title: int | str, cells: Iterable[str]) -> str:
            return f"{title:>6} " + " ".join(cell.rjust(max(len(n), 4)) for cell, n in zip(cells, columns, strict=True))

        lines = ["Percent of windows labelled right", line("SNR dB", columns)]
        for level in rows:
            cells = [(name, level) for name in columns]
            lines.append(line(level, (f"{100 * right[c] / seen[c]:.0f}" if seen[c] else "-" for c in cells)))
        summary = f"Accuracy {right['all', 'all'] / seen['all', 'all']:.1%} on {seen['all', 'all']:,} windows"
        if high := [("all", snr) for snr in levels if snr >= 0]:
            summary += f"; {sum(right[c] for c in high) / sum(seen[c] for c in high):.1%} at 0 dB and up"
        return "\n".join([*lines, "", summary])

    def _other_classes(self) -> str:
        answers: dict[str, Counter[str]] = {}
        for (truth, _, label), count in sorted(self._counts.items()):
            if truth not in self._classes:
                answers.setdefault(truth, Counter())[label] += count
        lines = [
            f"{truth:>10} {labels.total():>9,} windows, most often called {labels.most_common(1)[0][0]}"
            for truth, labels in answers.items()
        ]
        return "\n".join(["Classes that the model lacks, counted apart", *lines]) if lines else ""
