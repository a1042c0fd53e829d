from minihadoop.cli.main import main

main()
