# PythonSlicer bone_pythonslicer.py ENGINE CT OUTPUT
# There is no scene here, so this calls the engine. ENGINE is the folder that holds `osteoglia`.
import sys

sys.path.insert(0, sys.argv[1])

from osteoglia.bone.pipeline import estimate_bone_density

print(estimate_bone_density(sys.argv[2], sys.argv[3]).screening.category)
