"""What is optimised: one file for each criterion.

A criterion supplies its equations, its quantities, its derivative, its working and its certificate,
by overriding methods of `base.Criterion`. What it does not supply is refused. No code outside this
package asks which criterion it has.
"""
