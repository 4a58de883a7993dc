from hairspring_services.cli.main import main

main()
