# Paste into Slicer's Python console, with volumes named FLAIR and T1c loaded.
import slicer

from GliomaSegment import GliomaSegmentLogic

logic = GliomaSegmentLogic()
study = {"flair": slicer.util.getNode("FLAIR"), "t1c": slicer.util.getNode("T1c")}
print(logic.preparation.run(study).doubts)
result = logic.run(study)
print(result["volumes_ml"])
