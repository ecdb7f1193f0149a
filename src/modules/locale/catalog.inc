BRINE_MODULE("locale", declare_locale)
