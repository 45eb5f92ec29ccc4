"""What a stage asks for: types, expressions and operators, as the bridge sends them."""
