BRINE_MODULE("cron", declare_cron)
