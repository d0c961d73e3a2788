using DistKern
using Serialization

(; x, part, kernel, encoder, model, context) = deserialize(ARGS[1])
serialize(ARGS[1], (;
    x,
    classes = predict(model, x),
    probabilities = predict(model, x; type = :prob, context),
    gram = gram(part, x; kernel),
    encoded = points(encode(encoder, x)),
    names = bag_names(part),
    threads = details(context).threads,
))
