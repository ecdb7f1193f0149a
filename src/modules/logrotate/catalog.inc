BRINE_MODULE("logrotate", declare_logrotate)
