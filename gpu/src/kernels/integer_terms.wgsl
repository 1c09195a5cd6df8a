// Adds the integers of a block to its total, exactly. Terms that cannot fill a word are added in one first.
var short = 0u;
var short_squares = 0u;
#for n BLOCK
{
    let own = x[2u * $nu];
#if PRODUCTS
    let other = y[2u * $nu];
#else
    let other = own;
#end
#if VALUES
#if BYTES < 4
    short += own;
#else
    total.sum0 = add(total.sum0, widen(own));
#end
#elif ABSOLUTE
    total.sum0 = add(total.sum0, Sum(magnitude(own), 0u, 0u));
#elif ADDS
#if BYTES < 2
    short += own * other;
#else
    total.sum0 = add(total.sum0, product(own, other));
#end
#end
#if SPREAD
#if BYTES < 2
    short_squares += own * own;
#else
    total.squares = add(total.squares, product(own, own));
#end
#end
}
#end
#if ADDS
total.sum0 = add(total.sum0, widen(short));
#end
#if SPREAD
total.squares = add(total.squares, widen(short_squares));
#end
