"""Print the directory, relative to an install prefix, from which this Python imports packages."""

import os
import site
import sys
import sysconfig

prefix = os.path.abspath(sys.argv[1])
searched = [path for path in site.getsitepackages() if path.startswith(os.path.join(prefix, "lib"))]
usual = sysconfig.get_path("platlib", "posix_prefix", {"platbase": prefix})
print(os.path.relpath(searched[0] if searched else usual, prefix))
