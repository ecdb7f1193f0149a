BRINE_MODULE("vault", declare_vault)
