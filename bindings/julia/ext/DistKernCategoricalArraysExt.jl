module DistKernCategoricalArraysExt

using CategoricalArrays: CategoricalArrays, CategoricalValue, isordered, levels
using DistKern: DistKern

DistKern.class_order(label::CategoricalValue) = isordered(CategoricalArrays.pool(label)) ? levels(label) : nothing

end
