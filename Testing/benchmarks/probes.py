"""What `speed.py` runs in processes of their own. Each imports only what it needs."""

import sys
import time
from pathlib import Path


def read(source):
    import SimpleITK as sitk

    files = [path for path in Path(source).glob("*.nii.gz") if not path.name.startswith("seg")]
    return list(map(sitk.ReadImage, files or [sitk.ImageSeriesReader.GetGDCMSeriesFileNames(source)]))


def long_ct(data, out):
    from scans import upright, write_dicom

    from osteoglia.imaging.image import Image
    from osteoglia.imaging.source import scans_at

    image = upright(next(scans_at(Path(data, "ct", "kits00000-arterial", "dicom"), "CT")).image)
    step = len(image.voxels) / 2000
    write_dicom(Path(out), Image(image.voxels[[int(k * step) for k in range(2000)]], image.affine * [1, 1, step, 1]))


def studies(data, out):
    from raw_studies import raw_study, read_cases, read_head, write_study

    from osteoglia.imaging.image import Image

    case = next(case for case in read_cases(Path(data, "glioma"), "test") if case.name == "Brats18_CBICA_AOZ_1")
    write_study(raw_study(case, read_head(Path(data, "head", "patient01-study1"), 1))[0], Path(out, "raw"))
    images = {name: scan.image for name, scan in case.read_study().scans.items()}
    finer = {
        name: Image(image.voxels.repeat(2, 0).repeat(2, 1).repeat(2, 2), image.affine * [0.5, 0.5, 0.5, 1])
        for name, image in images.items()
    }
    write_study(finer, Path(out, "fine"))


def paper():
    """The published networks alone, in plain PyTorch, for one case."""
    import torch

    from osteoglia.bone.recipes.paper import localizer, regressor, segmenter
    from osteoglia.bone.recipes.run import Choices
    from osteoglia.glioma.recipes.presets import PRESETS
    from osteoglia.models.networks import build

    choices, glioma = Choices("paper"), PRESETS["paper"]["fine"]
    passes = {
        "bone": [
            *((sizes, (1, 2, *sizes["size"]), 1) for sizes in localizer.architectures(choices).values()),
            (segmenter.architecture(choices), (4, 1, 256, 256), 4),
            (regressor.architecture(choices), (4, 1, 98, 98), 5),
        ],
        "glioma": [(glioma.architecture, (1, 4, *glioma.patch), 1)],
    }
    for kind, own in passes.items():
        networks = [(build(sizes).eval(), torch.zeros(shape), times) for sizes, shape, times in own]
        start = time.perf_counter()
        with torch.inference_mode():
            for network, batch, times in networks:
                for _ in range(times):
                    network(batch)
        print(f"{kind}, the paper's networks alone: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    {probe.__name__: probe for probe in (read, long_ct, studies, paper)}[sys.argv[1]](*sys.argv[2:])
