"""Predictions that are not the response's mean. The right values are R's."""


def test_a_typed_value_gives_each_levels_chance(user):
    user.example("multinomial-regression")
    panel = user.tab("Estimates")
    user.choose(panel.view, "predict")
    user.type(panel.entry, "6")
    [row] = user.read(panel.grid)
    assert (row["likeliest"], row["its chance"][:4], row["P(setosa)"][:5]) == ("versicolor", "0.59", "0.036")
