import io
from xml.etree import ElementTree

import matplotlib

# Formulas that matplotlib cannot parse, a name that legends skip, and a control character.
NAMES = ["$a^$", r"$\b$ \$", "_c", "\x1b<d>"]
SHOWN = ["$a^$", r"$\b$ \$", "_c", r"\x1b<d>"]


def texts(figure):
    """What the drawn figure says."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file := io.BytesIO(), format="svg")
    return {part.text for part in ElementTree.fromstring(file.getvalue()).iterfind(".//{*}text")}
