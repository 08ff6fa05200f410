"""The engine's messages name the command's options. These name the panels' controls in their place."""

import re

CONTROLS = {
    r"Correct --sex, or drop --postmenopausal": "Correct the sex, or untick Postmenopausal",
    r"Check --kvp": "Check the kVp field",
    r"Give it with --kvp": "Fill in the kVp field",
    r"by hand \(--centres\)": "with Place",
    r"--series and --acquisition choose another": "To use another, open one of its slices as a file",
    r"Give --series with one UID of:.*": "Open one patient's folder.",
    r"Give one, or drop --dicom": "Open its DICOM folder",
    r"with --maker": "under DXA maker",
    r"with --dates": "under Dates",
    r"--max-days is": "Most days is",
    r"Check the sequences in the overview": "Check each under Show",
    r"add --trust-names": "tick Trust the names",
    r"Give them with --t1, --t1c, --t2 and --flair|Give it with --flair, --t2 or --t1c|Choose with --(t1c?|t2|flair)"
    r"|Name (each once|them) with --order(, such as [\w,]+)?|Choose among series .* as in --flair 5": (
        "Load the images into Slicer, and choose each in its selector"
    ),
    r"Say which they are with --labels[^.]*": "Say so in the label columns of the folder's cases.csv",
    r"Leave --labels out": "Correct the label columns of the folder's cases.csv",
    r"Choose one with --split": "Choose a folder that holds only cases to learn from",
}


def forPanel(message: str) -> str:
    for option, control in CONTROLS.items():
        message = re.sub(option, control, message)
    return message
