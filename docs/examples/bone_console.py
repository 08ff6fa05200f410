# Paste into Slicer's Python console, with a CT loaded.
import slicer

from BoneDensityCT import BoneDensityCTLogic

ct = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLScalarVolumeNode")
result = BoneDensityCTLogic().run(ct, age=65, sex="F", exclude=["L4"])
print(result.screening.category, result.spine.levels)
