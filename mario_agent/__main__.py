from mario_agent.cli import main

raise SystemExit(main())
