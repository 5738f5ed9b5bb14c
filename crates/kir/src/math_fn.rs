//! Library functions that stay single operations until `math` expands them, and their reference values.

macro_rules! math_fns {
    ($($(#[$doc:meta])* $variant:ident $name:literal |$($arg:ident),*| $value:expr;)*) => {
        crate::named! {
            /// Arguments and the result are floats of one type, unless the row says otherwise.
            MathFn { $($(#[$doc])* $variant $name),* }
        }

        impl MathFn {
            pub fn arity(self) -> usize {
                match self { $(MathFn::$variant => [$(stringify!($arg)),*].len()),* }
            }

            /// The value in double precision, from `libm`. Integer arguments and results pass as doubles.
            pub fn reference(self, args: &[f64]) -> f64 {
                match (self, args) {
                    $((MathFn::$variant, &[$($arg),*]) => $value,)*
                    _ => panic!("{} takes {} arguments", self.name(), self.arity()),
                }
            }
        }
    };
}

math_fns! {
    Cos "cos" |x| libm::cos(x);
    Exp "exp" |x| libm::exp(x);
    Exp2 "exp2" |x| libm::exp2(x);
    Fmod "fmod" |x, y| libm::fmod(x, y);
    /// The second argument is an `i32`.
    Ldexp "ldexp" |x, n| libm::ldexp(x, n as i32);
    Log "log" |x| libm::log(x);
    Log2 "log2" |x| libm::log2(x);
    Pow "pow" |x, y| libm::pow(x, y);
    Rsqrt "rsqrt" |x| 1.0 / x.sqrt();
    Sin "sin" |x| libm::sin(x);
}
