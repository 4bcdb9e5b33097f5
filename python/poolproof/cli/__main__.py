"""`python -m poolproof.cli` is `poolproof-onnx`."""

import sys

from poolproof.cli import main

sys.exit(main())
