"""The panel's fields for age, sex and tube voltage."""

from collections.abc import Callable
from typing import Any

from BoneDensityCTLib.case import Case
from BoneDensityCTLib.exchange import Settings
from osteoglia.imaging.header import Header
from osteoglia.mrml.widgets import quietly, sayWho

SEXES = (None, "F", "M")


class PatientForm:
    """It shows the values in use. A field set to unknown goes back to the header's value, if there is one."""

    def __init__(self, ui: Any, change: Callable[..., None]) -> None:
        self.ui, self._change = ui, change
        ui.ageBox.connect("valueChanged(double)", lambda years: change(age=years or None))
        ui.kvpBox.connect("valueChanged(double)", lambda kvp: change(kvp=kvp or None))
        ui.sexCombo.connect("currentIndexChanged(int)", self._onSex)
        ui.menopauseCheck.connect("toggled(bool)", lambda isOn: change(postmenopausal=isOn))

    def show(self, case: Case | None) -> None:
        ui = self.ui
        header, given = (case.header, case.settings) if case else (Header(), Settings())
        self._headerSex = header.sex
        sex = given.sex or header.sex
        with quietly(ui.ageBox, ui.kvpBox, ui.sexCombo, ui.menopauseCheck):
            for box, value in ((ui.ageBox, given.age or header.age_years), (ui.kvpBox, given.kvp or header.kvp)):
                if box.value != (value or 0):  # Or what is being typed would be lost.
                    box.value = value or 0
            ui.sexCombo.currentIndex = SEXES.index(sex) if sex in SEXES else 0
            ui.menopauseCheck.checked = given.postmenopausal
        ui.menopauseCheck.enabled = sex != "M" or given.postmenopausal
        ui.patientFields.enabled = case is not None
        sayWho(ui.patientLabel, header)

    def _onSex(self, index: int) -> None:
        isMale = (SEXES[index] or self._headerSex) == "M"
        self._change(sex=SEXES[index], postmenopausal=self.ui.menopauseCheck.checked and not isMale)
