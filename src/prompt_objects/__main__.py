from prompt_objects.interfaces.cli import main

main()
