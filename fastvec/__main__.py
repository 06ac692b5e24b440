from fastvec.cli import main

raise SystemExit(main())
