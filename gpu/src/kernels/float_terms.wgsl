// Adds the floats of a block to its total.
var z: array<C, BLOCK>;
var terms: array<C, BLOCK>;
#for n BLOCK
z[$n] = C(value(x[2u * $nu]), value(x[2u * $nu + 1u]));
#if VALUES
terms[$n] = z[$n];
#elif PRODUCTS
#if WIDTH > 1
terms[$n].x = product(x[2u * $nu], y[2u * $nu]) - product(x[2u * $nu + 1u], y[2u * $nu + 1u]);
terms[$n].y = product(x[2u * $nu], y[2u * $nu + 1u]) + product(x[2u * $nu + 1u], y[2u * $nu]);
#else
terms[$n].x = product(x[2u * $nu], y[2u * $nu]);
#end
#elif WIDTH > 1
#if SQUARES
terms[$n].x = power(z[$n]);
#elif ABSOLUTE
terms[$n].x = modulus(z[$n]);
#elif MODULUS
total.modulus = max(total.modulus, modulus(z[$n]));
#end
#elif SQUARES
terms[$n].x = z[$n].x * z[$n].x;
#elif ABSOLUTE
terms[$n].x = abs(z[$n].x);
#end
#end

#if ADDS
#if SCALED
// At the end of the range, one rounding would turn a sum that fits into infinity.
#for n BLOCK
#for c SUMS
total.sum$c = add(total.sum$c, Sum(terms[$n][$c], 0));
#end
#end
#else
#for level LEVELS
#for n PAIRS$level
terms[$n] += terms[$nu + PAIRS$level];
#end
#end
total.sum0 = Sum(terms[0].x, 0);
#if SUMS > 1
total.sum1 = Sum(terms[0].y, 0);
#end
#end
#end

#if SPREAD
// Deviations from an element of the block exceed those from its mean by no more than its length allows.
var pivot = z[0];
#if SKIPS
#for n BLOCK
pivot = select(pivot, z[$n], counts[$n]);
#end
#end
let inverse = 1 / F(max(total.count, 1u));
#for c WIDTH
{
    var sum = F(0);
    var squares = F(0);
#for n BLOCK
    let deviation$n = select(F(0), z[$n][$c] - pivot[$c], counts[$n]);
    sum += deviation$n;
    squares += deviation$n * deviation$n;
#end
    total.pivot$c = pivot[$c];
    total.excess$c = sum * inverse;
    total.deviations += squares - sum * total.excess$c;
}
#end
#end
