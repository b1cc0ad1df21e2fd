// Package text converts values to and from the text that users read and type.
//
// Formatting is on the path of every row of a text file, so a column picks its Appender
// once, and numbers and times are written eight digits at a time. What it writes, Parse
// reads back as the same value. Parse also takes the other usual spellings, and refuses
// one that could be read two ways.
package text
