<?php
// A page that a real library makes: the project's README, by Debian's php-league-commonmark.
require '/usr/share/php/League/CommonMark/autoload.php';

$converter = new League\CommonMark\GithubFlavoredMarkdownConverter();
echo $converter->convert(file_get_contents(__DIR__ . '/../../../README.md'));
