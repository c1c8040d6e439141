"""`python -m fastmaxent` is the command."""

from fastmaxent.cli.main import main

raise SystemExit(main())
