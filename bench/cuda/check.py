#!/usr/bin/env python3
"""The command `gpu-check` of a packed folder."""

import sys

from gpu_check.run import main

sys.exit(main())
