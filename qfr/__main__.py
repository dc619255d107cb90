from qfr.cli import main

main()
