"""`osteoglia bone calibrate`, `train` and `import-keras`: the commands that write a model."""

import sys
from argparse import ArgumentParser, Namespace, _SubParsersAction
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from osteoglia.cli.options import add_device, add_effort, add_list, need_training, number
from osteoglia.errors import InputError

MAKERS = ("hologic", "lunar")


def add_commands(bone: _SubParsersAction) -> None:
    calibrate = bone.add_parser("calibrate", help="fit the model to a site's DXA, or to a phantom")
    calibrate.add_argument("data", type=Path, metavar="SCANS", help="a folder tree or a table; or a phantom's CT")
    calibrate.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL_DIR")
    _add_dxa(calibrate)
    calibrate.add_argument("--inserts", type=Path, metavar="FILE", help="points named for their mg/cm3 (.mrk.json)")
    calibrate.add_argument("--series", metavar="ID", help="the phantom's series")
    calibrate.add_argument("--kvp", type=number, metavar="N", help="the phantom's (default: from the header)")
    calibrate.add_argument("--model", type=Path, metavar="DIR", help="start from this site model")
    calibrate.set_defaults(run=_calibrate)

    train = bone.add_parser("train", help="train one of the three models")
    train.add_argument("stage", choices=("localizer", "segmenter", "regressor"))
    train.add_argument("data", type=Path, metavar="DATA", help="the folder that holds ct/cases.csv; with --dxa, SCANS")
    train.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL_DIR")
    _add_dxa(train)
    add_list(train, "--hold-out", "PATIENT", "patients of the train split to leave out")
    train.add_argument("--from", dest="model", type=Path, metavar="MODEL_DIR", help="go on from these, or `shipped`")
    add_effort(train)
    add_device(train)
    train.add_argument("--preset", type=str.lower, choices=("shipped", "paper"), default="shipped")
    paper = train.add_argument_group("with --preset paper")
    paper.add_argument("--width", type=number, default=1.0, help="multiplies the numbers of channels")
    paper.add_argument("--candidates", type=int, default=30, help="regressors, of which five are kept (default: 30)")
    paper.add_argument("--no-attention", dest="attention", action="store_false")
    paper.add_argument("--no-mumford-shah", dest="mumford_shah", action="store_false")
    train.set_defaults(run=_train)

    keras = bone.add_parser("import-keras", help="make a model of Keras regressors of the paper's form")
    keras.add_argument("files", type=Path, nargs="+", metavar="FILE", help="a .keras or .h5 file for each member")
    keras.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL_DIR")
    keras.add_argument("--maker", type=str.lower, choices=MAKERS, help="of the DXA that they learnt")
    keras.add_argument("--counterclockwise", action="store_true", help="the order of their mosaic's tiles")
    keras.set_defaults(run=_import_keras)


def _add_dxa(parser: ArgumentParser) -> None:
    parser.add_argument("--dxa", type=Path, metavar="TABLE", help="DXA results, as CSV or Excel")
    parser.add_argument("--maker", type=str.lower, choices=MAKERS, help="where the table does not say")
    parser.add_argument("--dates", type=str.lower, choices=("dmy", "mdy"), help="the order in dates such as 01/02/2024")
    parser.add_argument("--max-days", type=number, default=180, metavar="N", help="from CT to DXA (default: 180)")


def _pairs(given: Namespace, model: Path | None, with_images: bool) -> Any:
    from osteoglia.cli.progress import progress_bar
    from osteoglia.cohort.pairing import find_pairs

    with progress_bar() as watch:
        pairs, problems = find_pairs(
            given.data,
            given.dxa,
            maker=given.maker,
            date_order=given.dates,
            max_days=given.max_days,
            model=model,
            with_images=with_images,
            watch=watch,
        )
    print(*problems, f"{len(pairs)} pairs can be used.", sep="\n", file=sys.stderr)
    return pairs


def _calibrate(given: Namespace) -> str:
    from osteoglia.bone.models import BoneModels
    from osteoglia.bone.site import calibration, report
    from osteoglia.imaging.markups import read_points
    from osteoglia.imaging.series import ANY
    from osteoglia.imaging.source import scans_at
    from osteoglia.models.card import check_unused

    if (given.dxa is None) == (given.inserts is None):
        raise InputError("Give either --dxa with a table, or --inserts with a phantom's points.")
    check_unused(given.output / "regressor")
    models = BoneModels(given.model)
    if given.dxa:
        return report.summary(calibration.calibrate_on_pairs(_pairs(given, given.model, False), given.output, models))
    scan, inserts = next(scans_at(given.data, "CT", given.series, allowed=ANY)), read_points(given.inserts, "inserts")
    phantom = calibration.calibrate_on_phantom(scan, inserts, given.output, models, given.kvp)
    return f"At {phantom.kvp:g} kVp, mg/cm3 = {phantom.slope:g} x HU {phantom.offset:+g}."


def _train(given: Namespace) -> str:
    need_training("monai", "onnx", "onnxscript")
    from osteoglia.bone.recipes.run import Choices
    from osteoglia.bone.recipes.train import BoneModels, Job, own_folder, train

    choices = Choices(given.preset, given.width, given.attention, given.mumford_shah, given.candidates)
    if given.dxa is None:
        rest = given.hold_out, given.model, given.effort, given.seed, given.device, choices
        return f"The {given.stage} is in {train(given.stage, given.data, given.output, *rest)}."
    from osteoglia.bone.recipes.site import train_on_pairs
    from osteoglia.bone.site.report import summary

    if given.stage != "regressor" or given.hold_out:
        raise InputError("--dxa goes with the regressor, which holds out a third of the patients by itself.")
    job, model = Job(given.output / "regressor", given.effort, given.seed, given.device), own_folder(given.model)
    return summary(train_on_pairs(_pairs(given, model, True), job, BoneModels(model), choices))


def _import_keras(given: Namespace) -> str:
    need_training("monai", "onnx", "onnxscript")
    if not find_spec("keras"):
        raise InputError('Reading Keras files needs TensorFlow. In the checkout, run: pip install ".[tensorflow]"')
    from osteoglia.bone.recipes.from_keras import import_keras

    return f"The regressor is in {import_keras(given.files, given.output, given.maker, not given.counterclockwise)}."
