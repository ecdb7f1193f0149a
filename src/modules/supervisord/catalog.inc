BRINE_MODULE("supervisord", declare_supervisord)
