"""`abrnet evaluate` for field models, which are scored on labelled recordings."""

import argparse
import json
from pathlib import Path

from abrnet.errors import FileError, SettingError
from abrnet.evaluation.tables import markdown
from abrnet.inference.model_file import load_model
from abrnet.io.labelled import load_excerpts
from abrnet.presentation import printable
from abrnet_cli import arguments

DATASET_OPTIONS = ("classes", "min_snr", "max_snr", "save", "report")


def run(args: argparse.Namespace) -> int:
    from abrnet.evaluation.field_scoring import answers_to, field_metrics, field_tables

    for name in DATASET_OPTIONS:
        if getattr(args, name) not in (None, ""):
            raise SettingError(f"--{name.replace('_', '-')} is for a dataset of frames, not for recordings")
    model = load_model(args.model or "field")
    if model.mode != "field":
        raise FileError(args.model, "this model labels every window; only a field model is scored on recordings")
    excerpts = load_excerpts([Path(args.dataset)], args.own_annotations)
    answers = answers_to(args.model or "field", model.classes, excerpts, **arguments.network_settings(args))
    metrics = field_metrics(answers, model.classes)
    if args.json:
        print(json.dumps({"recordings": args.dataset, "model": model.name} | metrics))
    else:
        print(printable(f"The model {model.name} on {metrics['signals']:,} labelled signals of {args.dataset}"))
        for table in field_tables(metrics):
            print(f"\n{markdown([list(map(printable, row)) for row in table])}")
    return 0
