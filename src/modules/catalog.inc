// Every module: its name, and a function `void brine::modules::declare_x(Module&)` that declares some or all of it.
// They are listed because a static library would drop a file that registered itself and that nothing referred to.
