"""`osteoglia bone ...` and `osteoglia demo`. Each returns the text to print."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _SubParsersAction
from importlib.util import find_spec
from pathlib import Path

from osteoglia.errors import InputError


def add_commands(commands: _SubParsersAction) -> None:
    demo = commands.add_parser("demo", help="measure a synthetic spine of known density")
    demo.add_argument("-o", "--output", type=Path, default=Path("osteoglia-demo"), metavar="DIR")
    demo.set_defaults(run=_demo)
    bone = commands.add_parser("bone", help="bone density from CT").add_subparsers(required=True, metavar="COMMAND")

    estimate = bone.add_parser("estimate", help="L1-L4 bone density from one CT")
    estimate.add_argument("ct", type=Path, metavar="CT", help="a DICOM folder, or a NIfTI or NRRD file")
    estimate.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    estimate.add_argument("--age", type=number, metavar="N", help="in years (default: from the header)")
    estimate.add_argument("--sex", type=sex, choices=("F", "M"), help="(default: from the header)")
    estimate.add_argument("--postmenopausal", action="store_true", help="use the T-score under 50 too")
    estimate.add_argument("--kvp", type=number, metavar="N", help="tube voltage (default: from the header)")
    estimate.add_argument("--series", metavar="ID", help="a series' number or UID")
    estimate.add_argument("--acquisition", type=int, metavar="N", help="an acquisition's number")
    estimate.add_argument("--centres", type=Path, metavar="FILE", help="corrected centres (.mrk.json)")
    estimate.add_argument("--masks", type=Path, metavar="FILE", help="corrected masks (.seg.nrrd or a label map)")
    _add_list(estimate, "--exclude", "LEVEL", "leave these levels out")
    _add_list(estimate, "--include", "LEVEL", "count these levels although a finding leaves them out")
    _add_model(estimate)
    estimate.set_defaults(run=_estimate)

    train = bone.add_parser("train", help="train one of the three models")
    train.add_argument("stage", choices=("localizer", "segmenter", "regressor"))
    train.add_argument("data", type=Path, metavar="DATA", help="the folder that holds ct/cases.csv")
    train.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL_DIR")
    _add_list(train, "--hold-out", "PATIENT", "patients of the train split to leave out")
    train.add_argument("--from", dest="start_from", type=Path, metavar="MODEL_DIR", help="go on from these weights")
    train.add_argument("--effort", type=number, default=1.0, help="multiplies the number of steps (default: 1)")
    train.add_argument("--seed", type=int, default=0)
    train.add_argument("--float32", action="store_true", help="faster on a processor without bfloat16")
    _add_device(train)
    train.set_defaults(run=_train)

    evaluate = bone.add_parser("evaluate", help="score models against labelled cases")
    evaluate.add_argument("data", type=Path, metavar="DATA", help="the folder that holds ct/cases.csv")
    evaluate.add_argument("-o", "--output", type=Path, metavar="DIR", help="also write evaluation.json")
    evaluate.add_argument("--split", type=str.lower, default="test", help="(default: test)")
    _add_list(evaluate, "--patients", "PATIENT", "score these in place of a split")
    evaluate.add_argument("--record", action="store_true", help="write the scores on the cards of --model")
    _add_model(evaluate)
    evaluate.set_defaults(run=_evaluate)


def number(text: str) -> float:
    if not re.fullmatch(r"\d+([.,]\d+)?", text.strip()):
        raise ArgumentTypeError(f"{text!r} is not a number of zero or more")
    return float(text.replace(",", "."))


def sex(text: str) -> str:
    word = text.strip().upper()
    return word[0] if word in ("FEMALE", "MALE") else word


def _add_list(parser: ArgumentParser, flag: str, item: str, about: str) -> None:
    def items(text: str) -> list[str]:
        return re.findall(r"[^,;\s]+", text)

    parser.add_argument(flag, type=items, action="extend", default=[], metavar=f"{item},...", help=about)


def _add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", type=str.lower, choices=("auto", "cpu", "cuda"), default="auto")


def _add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="DIR", help="a site's models (default: the shipped ones)")
    _add_device(parser)


def _estimate(given: Namespace) -> str:
    from osteoglia.bone.estimate import Options
    from osteoglia.bone.models import BoneModels
    from osteoglia.bone.pipeline import estimate_bone_density
    from osteoglia.bone.report.wording import summary

    result = estimate_bone_density(
        given.ct,
        given.output,
        Options(given.age, given.sex, given.postmenopausal, given.kvp, given.exclude, given.include),
        series=given.series,
        acquisition=given.acquisition,
        centres=given.centres,
        masks=given.masks,
        models=BoneModels(given.model, given.device),
    )
    return summary(result)


def _demo(given: Namespace) -> str:
    from osteoglia.bone.demo import run_demo

    return run_demo(given.output)


def _train(given: Namespace) -> str:
    if not all(map(find_spec, ("torch", "monai", "onnx", "onnxscript", "scipy", "tqdm"))):
        raise InputError('Training needs more packages. In the checkout, run: pip install ".[train]"')
    from osteoglia.bone.recipes.train import train

    folder = train(
        given.stage,
        given.data,
        given.output,
        given.hold_out,
        given.start_from,
        given.effort,
        given.seed,
        given.device,
        bfloat16=not given.float32,
    )
    return f"The {given.stage} is in {folder}."


def _evaluate(given: Namespace) -> str:
    from osteoglia.bone.evaluate import evaluate, record
    from osteoglia.bone.models import BoneModels

    if given.record and not given.model:
        raise InputError("--record writes to the cards in a model folder. Give it with --model.")
    models = BoneModels(given.model, given.device)
    evaluation = evaluate(given.data, models, given.split, given.patients, given.output)
    if given.record:
        record(evaluation, models)
    return evaluation.table()
