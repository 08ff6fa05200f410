import sys

from osteoglia.cli.main import main

sys.exit(main())
