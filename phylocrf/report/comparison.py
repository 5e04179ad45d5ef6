"""The results of several gene predictors on one reference, as tables."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from phylocrf.evaluation import Evaluation
from phylocrf.evaluation.counts import LEVELS
from phylocrf.formats.spreadsheets import as_text
from phylocrf.genome.genes import Gene
from phylocrf.predictor import Model

_MISTAKES_SHOWN = 3


@dataclass(frozen=True)
class Outcome:
    name: str
    genes: list[Gene]
    evaluation: Evaluation
    models: tuple[Model, ...] = ()
    """One, or one for each fold, or none for another program's predictions."""
    train_seconds: float | None = None
    predict_seconds: float | None = None


@dataclass(frozen=True)
class Comparison:
    outcomes: tuple[Outcome, ...]
    """The first is the one that the others are paired against."""

    def __getitem__(self, name: str) -> Outcome:
        return {outcome.name: outcome for outcome in self.outcomes}[name]

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """One for each outcome. Rates are in percent, and `low` and `high` bound a 95% bootstrap interval."""
        return [_row(outcome, self.outcomes[0].evaluation) for outcome in self.outcomes]

    def json(self) -> str:
        return json.dumps({outcome.name: outcome.evaluation.as_dict() for outcome in self.outcomes}, indent=2) + "\n"

    def tsv(self) -> str:
        table = io.StringIO()
        writer = csv.writer(table, delimiter="\t", lineterminator="\n")
        writer.writerow(self.rows[0])
        writer.writerows(map(_cell, row.values()) for row in self.rows)
        return table.getvalue()

    def __str__(self) -> str:
        width = max(len("model"), *(len(row["model"]) for row in self.rows))
        lines = [f"{'model':{width}}  gene F1  exon F1  base F1  gene F1 against the first (95%)"]
        for index, row in enumerate(self.rows):
            scores = "".join(f"{row[f'{level}_f1']:9.1f}" for level in LEVELS)
            gain = "  {gene_gain:+5.1f} ({gene_gain_low:+.1f} to {gene_gain_high:+.1f})".format(**row)
            lines.append(f"{row['model']:{width}}{scores}{gain if index else ''}")
        return "\n".join(lines)

    def example_genes(self, reference: Sequence[Gene]) -> dict[str, Gene]:
        """Genes to look at, by caption: one that sets the first outcome apart, and its commonest errors."""
        first, *others = self.outcomes
        wrong = [{case.reference for cases in o.evaluation.errors.values() for case in cases} for o in self.outcomes]
        failures = {gene: sum(gene in genes for genes in wrong) for gene in reference if gene not in wrong[0]}
        chosen = {}
        if failures:
            most = max(failures.values())
            caption = f"Exact in {first.name}" + (f", and wrong in {most} of the {len(others)} others" if most else "")
            chosen[caption] = _typical([gene for gene, count in failures.items() if count == most])
        for name, cases in sorted(first.evaluation.errors.items(), key=lambda item: -len(item[1]))[:_MISTAKES_SHOWN]:
            if cases:
                genes = [case.reference or case.predicted[0] for case in cases]
                chosen[f"An error of {first.name}: {name} (one of {len(cases):,})"] = _typical(genes)
        return chosen


def _typical(genes: Sequence[Gene]) -> Gene:
    return sorted(genes, key=lambda gene: gene.end - gene.start)[len(genes) // 2]


def _row(outcome: Outcome, first: Evaluation) -> dict[str, Any]:
    row: dict[str, Any] = {"model": outcome.name}
    evaluation = outcome.evaluation
    for level in LEVELS:
        accuracy = getattr(evaluation, level)
        values = {"recall": accuracy.recall, "precision": accuracy.precision, "f1": accuracy.f1}
        values["f1_low"], values["f1_high"] = evaluation.interval(level)
        values["gain"] = accuracy.f1 - getattr(first, level).f1
        values["gain_low"], values["gain_high"] = evaluation.interval(level, first)
        row |= {f"{level}_{name}": value for name, value in values.items()}
    return row | {"train_seconds": outcome.train_seconds, "predict_seconds": outcome.predict_seconds}


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return as_text(value)
    return "" if value is None else f"{value:.2f}"
