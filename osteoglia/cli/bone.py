"""`osteoglia bone ...` and `osteoglia demo`. Each returns the text to print."""

from argparse import Namespace, _SubParsersAction
from pathlib import Path

from osteoglia.cli import bone_site
from osteoglia.cli.batch import add_batch
from osteoglia.cli.options import add_dicom, add_list, add_model, number
from osteoglia.errors import InputError


def add_commands(commands: _SubParsersAction) -> None:
    demo = commands.add_parser("demo", help="measure a synthetic spine of known density")
    demo.add_argument("-o", "--output", type=Path, default=Path("osteoglia-demo"), metavar="DIR")
    demo.set_defaults(run=_demo)
    bone = commands.add_parser("bone", help="bone density from CT").add_subparsers(required=True, metavar="COMMAND")

    estimate = bone.add_parser("estimate", help="L1-L4 bone density from one CT")
    estimate.add_argument("ct", type=Path, metavar="CT", help="a DICOM folder or zip file, or a NIfTI or NRRD file")
    estimate.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    estimate.add_argument("--age", type=number, metavar="N", help="in years (default: from the header)")
    estimate.add_argument("--sex", type=sex, choices=("F", "M"), help="(default: from the header)")
    estimate.add_argument("--postmenopausal", action="store_true", help="use the T-score under 50 too")
    estimate.add_argument("--kvp", type=number, metavar="N", help="tube voltage (default: from the header)")
    estimate.add_argument("--series", metavar="ID", help="a series' number or UID")
    estimate.add_argument("--acquisition", type=int, metavar="N", help="an acquisition's number")
    estimate.add_argument("--centres", type=Path, metavar="FILE", help="corrected centres (.mrk.json)")
    estimate.add_argument("--masks", type=Path, metavar="FILE", help="corrected masks (.seg.nrrd or a label map)")
    add_list(estimate, "--exclude", "LEVEL", "leave these levels out")
    add_list(estimate, "--include", "LEVEL", "count these levels although a finding leaves them out")
    add_dicom(estimate)
    estimate.add_argument("--reviewed", action="store_true", help="with --dicom: export a doubtful case's category")
    add_model(estimate)
    estimate.set_defaults(run=_estimate)

    add_batch(bone, "bone")
    bone_site.add_commands(bone)

    evaluate = bone.add_parser("evaluate", help="score models against labelled cases")
    evaluate.add_argument("data", type=Path, metavar="DATA", help="the folder that holds ct/cases.csv")
    evaluate.add_argument("-o", "--output", type=Path, metavar="DIR", help="also write evaluation.json")
    evaluate.add_argument("--split", type=str.lower, default="test", help="(default: test)")
    add_list(evaluate, "--patients", "PATIENT", "score these in place of a split")
    evaluate.add_argument("--record", action="store_true", help="write the scores on the cards of --model")
    add_model(evaluate)
    evaluate.set_defaults(run=_evaluate)


def sex(text: str) -> str:
    word = text.strip().upper()
    return word[0] if word in ("FEMALE", "MALE") else word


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
        dicom=given.dicom,
        reviewed=given.reviewed,
        models=BoneModels(given.model, given.device),
    )
    return summary(result)


def _demo(given: Namespace) -> str:
    from osteoglia.bone.demo import run_demo

    return run_demo(given.output)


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
