"""From a study to a site's own model, by clicks on real cases, held to the command line."""

import numpy as np
import slicer
from glioma_panel.checks import (
    assert_shows,
    case_of,
    command_line,
    do,
    labels_of,
    load,
    open_and_segment,
    shows_no_number,
    stroke,
)
from scans import save, with_values
from SlicerHost.user import wait_until

from osteoglia.glioma.cases import read_cases


def test_the_whole_loop(user, folders, tmp_path):
    first, second = folders
    for path in sorted(first.iterdir()):
        load(path)
    user.wait()
    assert [user[f"{name}Selector"].box.currentText()[-4:] for name in ("t1", "t1c", "flair")] == [
        "None",
        "_t1c",
        "lair",
    ]
    do(user, "segment")
    found, mask = command_line(first, tmp_path / "found")
    assert_shows(user, found, mask)
    oedema = case_of(user).masks.GetSegmentation().GetNthSegment(0)
    assert "SCT^79654002^Edema" in oedema.GetTerminology()
    assert oedema.GetRepresentation("Closed surface").GetNumberOfPolys() > 100

    stroke(user)
    assert shows_no_number(user)
    user.wait()
    drawn = save(with_values(mask, labels_of(user)), tmp_path / "drawn.nii.gz")
    edited = command_line(first, tmp_path / "edited", "--mask", drawn)
    assert_shows(user, *edited)
    assert edited[0]["volumes_ml"]["whole"] > found["volumes_ml"]["whole"]
    do(user, "segment", False)
    assert_shows(user, *edited)

    do(user, "earlier", tmp_path / "found/result.json")
    growth = edited[0]["volumes_ml"]["whole"] - found["volumes_ml"]["whole"]
    assert user.rows("changesTable")[0][3].startswith(f"{growth:+.1f} mL")
    assert "unvalidated" in user.text("cautionsLabel")

    user.type("patientEdit", "Quillfeather")
    do(user, "collect")
    do(user, "collect")
    edited_flair = user.panel.volume
    open_and_segment(user, second)
    do(user, "collect")
    site = tmp_path / "home/OsteoGlia/glioma"
    assert [row[3] for row in user.rows("casesTable")] == ["no", "yes"]
    assert np.count_nonzero(read_cases(site)[0].read_mask().voxels) == np.count_nonzero(edited[1].voxels)
    assert not any("Quill" in path.name or b"Quill" in path.read_bytes() for path in site.rglob("*.*"))

    user.type("effortBox", "0.01")
    user.click("tuneButton")
    wait_until(lambda: "min left" in user.text("tuneProgressLabel") or user.text("tuneErrorLabel"))
    wait_until(user["tuneButton"].isEnabled)
    assert user.text("tuneErrorLabel") == ""
    assert slicer.util.getNodesByClass("vtkMRMLPlotSeriesNode")[0].GetTableNode().GetNumberOfRows() > 1
    assert user.rows("comparisonTable")[0][3] == "2"
    assert "keep the base model" in user.text("verdictLabel")
    do(user, "adopt", True)
    assert "not from the model that is now chosen" in user.text("warningsLabel")
    do(user, "segment")
    tuned = command_line(second, tmp_path / "tuned", "--model", site / "model-1")
    assert_shows(user, *tuned)
    assert tuned[0]["models"]["tumour"] != found["models"]["tumour"]

    name = edited_flair.GetName()
    user.save_scene(tmp_path / "scene.mrb")
    user.close_scene()
    assert shows_no_number(user)
    user.restart()
    assert user["modelCombo"].currentText() == "Site model: model-1"
    assert "keep the base model" in user.text("verdictLabel")
    user.open_scene(tmp_path / "scene.mrb")
    user.wait()
    assert_shows(user, *tuned)
    user.select("flairSelector", slicer.util.getNode(name))
    user.wait()
    assert_shows(user, *edited)
    assert user.rows("changesTable")[0][3].startswith(f"{growth:+.1f} mL")

    do(user, "drop")
    assert user["modelCombo"].currentText() == "Shipped model"
    user.click_cell("casesTable", 0, 0)
    do(user, "remove", True)
    assert [case.row["edited"] for case in read_cases(site)] == ["yes"]
