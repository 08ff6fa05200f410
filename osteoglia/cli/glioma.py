"""`osteoglia glioma ...`. Each returns the text to print."""

from argparse import ArgumentParser, Namespace, _SubParsersAction
from pathlib import Path

from osteoglia.cli.batch import add_batch
from osteoglia.cli.options import add_device, add_dicom, add_effort, add_list, add_model, need_training
from osteoglia.errors import InputError
from osteoglia.glioma.regions import CONVENTIONS, SEQUENCES, TITLES, WHOLE
from osteoglia.glioma.schemes import DEFAULT_SCHEME, SCHEMES


def add_commands(commands: _SubParsersAction) -> None:
    glioma = commands.add_parser("glioma", help="glioma segmentation on MRI")
    actions = glioma.add_subparsers(required=True, metavar="COMMAND")

    segment = actions.add_parser("segment", help="outline and measure the glioma in one study")
    segment.add_argument(
        "study", type=Path, nargs="?", metavar="STUDY", help="a folder of files or DICOM, or a 4D file"
    )
    for name, title in TITLES.items():
        segment.add_argument(f"--{name}", metavar="F", help=f"{title}: a file, a DICOM folder, or a series of STUDY")
    segment.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    add_list(segment, "--order", "SEQUENCE", "the sequences of a 4D file or of numbered files")
    segment.add_argument("--mask", type=Path, metavar="FILE", help="measure this corrected mask")
    _add_trust(segment)
    add_dicom(segment)
    add_model(segment)
    segment.set_defaults(run=_segment)
    add_batch(actions, "glioma")

    finetune = actions.add_parser("finetune", help="adapt the model to a site's cases")
    _add_cases(finetune)
    finetune.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL_DIR")
    finetune.add_argument("--scheme", type=str.lower, choices=SCHEMES, default=DEFAULT_SCHEME, help="what learns")
    add_effort(finetune)
    _add_trust(finetune)
    add_model(finetune)
    finetune.set_defaults(run=_finetune)

    train = actions.add_parser("train", help="train a model from nothing")
    _add_cases(train)
    train.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL_DIR")
    train.add_argument("--preset", type=str.lower, choices=("shipped", "paper"), default="shipped")
    train.add_argument("--heads", type=Path, nargs="+", metavar="DIR", help="train brain extraction, with these heads")
    add_effort(train)
    add_device(train)
    train.set_defaults(run=_train)

    evaluate = actions.add_parser("evaluate", help="score a model against labelled cases")
    _add_cases(evaluate)
    evaluate.add_argument("-o", "--output", type=Path, metavar="DIR", help="also write tables and plots")
    add_list(evaluate, "--sequences", "SEQUENCE", "use only these")
    _add_trust(evaluate)
    add_model(evaluate)
    evaluate.set_defaults(run=_evaluate)


def _add_cases(parser: ArgumentParser) -> None:
    parser.add_argument("cases", type=Path, metavar="CASES", help="a folder with a folder for each case, or a table")
    parser.add_argument("--split", help="only the cases with this in the table's split column")
    conventions = (*CONVENTIONS, WHOLE)
    parser.add_argument("--labels", type=str.lower, choices=conventions, help="(default: told from the images)")


def _add_trust(parser: ArgumentParser) -> None:
    parser.add_argument("--trust-names", action="store_true", help="go on though a sequence looks like another")


def _segment(given: Namespace) -> str:
    from osteoglia.glioma.models import GliomaModels
    from osteoglia.glioma.pipeline import segment_glioma

    return segment_glioma(
        given.study,
        given.output,
        **{name: getattr(given, name) for name in SEQUENCES},
        order=given.order,
        mask=given.mask,
        trust_names=given.trust_names,
        dicom=given.dicom,
        models=GliomaModels(given.model, given.device),
    ).summary()


def _finetune(given: Namespace) -> str:
    need_training("onnx")
    from osteoglia.cli.progress import progress_bar
    from osteoglia.glioma.recipes.finetune import finetune

    with progress_bar() as watch:
        comparison = finetune(
            given.cases,
            given.output,
            scheme=given.scheme,
            labels=given.labels,
            split=given.split,
            effort=given.effort,
            seed=given.seed,
            trust_names=given.trust_names,
            base=given.model,
            device=given.device,
            watch=watch,
        )
    return comparison.summary()


def _train(given: Namespace) -> str:
    need_training("onnx", "onnxscript")
    from osteoglia.glioma.recipes.train import Job, train_head, train_tumour

    job = Job(given.output, given.effort, given.seed, given.device)
    if given.heads:
        train_head(given.cases, given.heads, job, given.split)
    else:
        train_tumour(given.cases, job, given.preset, given.split, given.labels)
    return "The model is in the output folder."


def _evaluate(given: Namespace) -> str:
    from osteoglia.glioma.evaluate import evaluate
    from osteoglia.glioma.models import GliomaModels

    if not set(sequences := [name.lower() for name in given.sequences or SEQUENCES]) <= set(SEQUENCES):
        raise InputError("--sequences takes t1, t1c, t2 and flair.")
    return evaluate(
        given.cases,
        given.output,
        split=given.split,
        labels=given.labels,
        sequences=sequences,
        trust_names=given.trust_names,
        models=GliomaModels(given.model, given.device),
    ).table()
