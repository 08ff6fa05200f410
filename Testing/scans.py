"""Making and altering scans for tests."""

import shutil

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import CTImageStorage, EnhancedCTImageStorage, ExplicitVRLittleEndian, generate_uid

from osteoglia.imaging.image import Image
from osteoglia.imaging.volume import Grid


def write_dicom(folder, image, skip=(), prefix="", **tags):
    """One file a slice, named and numbered against the order of position."""
    folder.mkdir(parents=True, exist_ok=True)
    spacing = image.spacing_mm
    for k in set(range(len(image.voxels))) - set(skip):
        number = len(image.voxels) - k
        ds = Dataset()
        ds.file_meta = FileMetaDataset()
        ds.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        ds.SOPClassUID, ds.SOPInstanceUID, ds.InstanceNumber = CTImageStorage, generate_uid(), number
        ds.Modality, ds.PatientID, ds.PatientName = "CT", "P1", "Quillfeather^Zebedee"
        ds.StudyInstanceUID, ds.SeriesInstanceUID, ds.SeriesNumber, ds.StudyDate = "1.2.3", "1.2.3.2", 2, "20240301"
        ds.ImagePositionPatient = (image.affine @ [0, 0, k, 1])[:3].round(4).tolist()
        ds.ImageOrientationPatient = (image.affine[:3, :2] / spacing[:2]).T.ravel().round(8).tolist()
        ds.FrameOfReferenceUID = "1.2.3.99"
        ds.PixelSpacing = spacing[1::-1].round(6).tolist()
        ds.RescaleIntercept, ds.RescaleSlope = -1024, 1
        ds.set_pixel_data((image.voxels[k] + 1024).clip(0).astype(np.uint16), "MONOCHROME2", 16)
        for keyword, value in tags.items():
            setattr(ds, keyword, value)
        ds.file_meta.MediaStorageSOPClassUID = ds.SOPClassUID
        ds.save_as(folder / f"{prefix}{number:04}", enforce_file_format=True)
    return folder


def write_enhanced(path, image, order, rescale_varies=False):
    """One multi-frame file, with the slices in that order."""

    def item(**values):
        dataset = Dataset()
        dataset.update(values)
        return [dataset]

    ds = pydicom.dcmread(write_dicom(path.with_name("slices"), image) / "0001")
    shutil.rmtree(path.with_name("slices"))
    offsets = [1024 + 7 * n * rescale_varies for n in range(len(order))]
    ds.SOPClassUID = ds.file_meta.MediaStorageSOPClassUID = EnhancedCTImageStorage
    ds.SharedFunctionalGroupsSequence = item(
        PixelMeasuresSequence=item(PixelSpacing=ds.PixelSpacing, SliceThickness=round(image.spacing_mm[2], 3)),
        PlaneOrientationSequence=item(ImageOrientationPatient=ds.ImageOrientationPatient),
        CTXRayDetailsSequence=item(KVP=100),
    )
    ds.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=(image.affine @ [0, 0, k, 1])[:3].round(4).tolist()),
            PixelValueTransformationSequence=item(RescaleSlope=1, RescaleIntercept=-offset, RescaleType="HU"),
        )[0]
        for k, offset in zip(order, offsets, strict=True)
    ]
    del ds.ImagePositionPatient, ds.ImageOrientationPatient, ds.PixelSpacing, ds.RescaleSlope, ds.RescaleIntercept
    stored = image.voxels[list(order)] + np.array(offsets)[:, None, None]
    ds.set_pixel_data(stored.clip(0).astype(np.uint16), "MONOCHROME2", 16)
    ds.save_as(path)
    return path


def save(image, path):
    sitk.WriteImage(image.to_sitk(), str(path))
    return path


def with_values(image, values):
    return Image(np.asarray(values), image.affine)


def upright(image):
    return Image(np.array(image.volume.values), image.volume.grid.affine)


def between(image, low_mm=-np.inf, high_mm=np.inf):
    """The slices between two heights."""
    image = upright(image)
    kept = np.flatnonzero((low_mm <= (z := image.volume.grid.coordinates(2))) & (z <= high_mm))
    return image.cropped((slice(kept[0], kept[-1] + 1), slice(0, None), slice(0, None)))


def with_slices(image, thickness_mm):
    own = image.volume.grid
    grid = Grid.covering(own.origin_mm, own.end_mm - (0, 0, thickness_mm), (*own.spacing_mm[:2], thickness_mm))
    return Image(image.volume.sample(grid, (1, 1, 0.6 * thickness_mm)).values, grid.affine)


def with_blob(image, centre_mm, radii_mm, hu):
    image = upright(image)
    inside = sum((d / r) ** 2 for d, r in zip(image.volume.grid.offsets(centre_mm), radii_mm, strict=True)) < 1
    return with_values(image, np.where(inside, hu, image.voxels))


def with_collapse(image, centre_mm, loss):
    """The 28 mm around a centre squeezed, with the rest of the scan drawn in after it."""
    image = upright(image)
    z = image.volume.grid.coordinates(2) - centre_mm[2]
    source = np.interp(z + np.clip(z / (14 * (1 - loss)), -1, 1) * 14 * loss, z, np.arange(len(z)))
    below = np.minimum(source.astype(int), len(z) - 2)
    share = (source - below)[:, None, None].astype(np.float32)
    return with_values(image, image.voxels[below] * (1 - share) + image.voxels[below + 1] * share)


def reoriented(image, code):
    return Image.from_sitk(sitk.DICOMOrient(image.to_sitk(), code))


def by_level(result):
    return {vertebra.level: vertebra for vertebra in result.vertebrae}


def reasons(result):
    return {vertebra.level: vertebra.exclusion.code for vertebra in result.vertebrae if vertebra.exclusion}
