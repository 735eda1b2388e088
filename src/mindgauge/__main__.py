from mindgauge.cli.main import main

main()
