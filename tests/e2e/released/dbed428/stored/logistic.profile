{
  "format": "systemone-gateway/profile",
  "format_version": 5,
  "created": "2027-01-01T03:30:49Z",
  "rows_sha256": "81969b2cf9e4a7cf39038c63b4e52a0b435199f4b3d996a1cbaada83d0081d03",
  "identity": null,
  "state": [
    "text"
  ],
  "stages": null,
  "teacher": null,
  "max_error": 0.2,
  "confidence": 0.95,
  "questions": [
    {
      "id": "team",
      "type": "choice",
      "instructions": null,
      "options": [
        {
          "name": "billing",
          "description": null,
          "structured": false
        },
        {
          "name": "sales",
          "description": null,
          "structured": false
        },
        {
          "name": "support",
          "description": null,
          "structured": false
        }
      ],
      "policy": {
        "stages": [
          {
            "model": "(head)",
            "escalate_below": 0.0,
            "threshold": 0.0,
            "calibration": null,
            "weights": null,
            "shows_examples": false,
            "is_teacher": false
          }
        ],
        "is_fitted": true,
        "holds_without": [],
        "shape": {
          "forms": [
            "text"
          ],
          "fields": [],
          "allows_others": false,
          "column": "text",
          "sorts_inner_keys": false
        },
        "withheld": [],
        "windowing": null,
        "option_thresholds": []
      },
      "head": {
        "learner": "logistic",
        "encoder": {
          "source": "encoder",
          "revision": null,
          "sha256": "311868e8e2afcbbb74a0283da41244d1eb76168171e8670aa7b39c0aa36b7b47",
          "weights": "safetensors",
          "window": 64,
          "pooling": "mean",
          "prompt": "",
          "lowercase": false
        },
        "settings": {
          "least_similarity": 0.9731381797790527,
          "peak_weight": 0.0
        },
        "arrays": {
          "weights": {
            "dtype": "<f4",
            "shape": [
              3,
              33
            ],
            "data": "FEaFwR3ahkBE1wxBPJuSQCyM+MBH1nPAijqAwYsKJ0HwBUHBfDdIwZN+qMEDwwBBZ6wEQIzzy0D6lv/AkQTiQbaiE0BHwizBkrPLwGH7y8BpRpDAg4/EwLWJ+b96v93ArqGivrr6l0D4lWNBRhiUQSwQU0HHeE2/YIrIQN21IEFH/tTAO7uVQSkaUsBhJkBAvrsSwR8eF0GUWDnAgQNbPskk279HIThBTqIDQP2eg0HKaoJAVXnCQMXztcEE2DdBZHKlwZ54OsF1QhdAvO55QQP/osGuFJNAj8jIQD3bccD2pEVB1BUgPgSfRMGKEt7AzbzRwLAVU8EJct5ALKXTwGB9KEE19YM97qgDwChnbr/W4DzBltySQFLA1r+1l9ZA6Qh9QQ+mC8HhSg4/5E4nQUN+k0Bx+EHBsWcCwdv2gkG2MWDAoUjywOOPFUHT8QZB+BQUwdX91UFym7O9gxsHvs5Pt0Cxiq3AiywlPlZD8UB8GenAQlI/waj1sjr1wsTAWKuxPpiZpMGy7dJA"
          },
          "examples": {
            "dtype": "<f2",
            "shape": [
              150,
              32
            ],
            "data": "uqTaLOSr3jRErBw2AK2bsKYufyedpxsoWC3qrvM1PzSAstUyzK98sC+0yqkmsSm01jFxsMitULSQMh6utqm5LbUngyhsK001bqtmNciu4q86LlAijKtOLbwwXK8cNnsx9rJdMfurLLA5te6sK7I8tKgtRrNkrdCyLDFBrLugUzPhLTkoWiwxNXewOjUasSaxGixyJLemhiBiMDayyjVWMwGxajINsJKu6LR3rDKxOLNDMbOyMq6tsi8wEqwoKboy0CocL94gUDU/sSo1dq8JrqEuvSiLrXEofSmLsrY2tzKpsQozkKoprHG0X6wqsymytS5ks96ukLKPMcCutCtUMNEhCC0KLLM13a2uNYuvvbBaL/wmqbAjpd4wtrC0NBI0JbMhMZSs2LBntZWuMLEztOowmLDZqbWwGDHRrZEp7zFhHx8h7CH/NTyvMTZtqs+wMzDNpD6uxiYKMO2vWTS5M1uy1zPlrjikCbQIrbuznLSnMcmwS69VsoMw362Qo/UweCn5KW6f0TUMryU2660ZsB0uYSq5sG6pWi4irwo0PDRzsA0yXa7Ssc607ZnzslW03C/6sf2rW7G1M02uTipOMVcpnixSILw0sbAUNlio87AgLamYfa1lJ4ouq63ONP8zCbLSM3mtd6TvtIWoUrOitFkwvLEVrvqz4TLVq9WpgjD/ImgrdCtUNoKx0zXAsSqtFSyPKpGuZJ5nLxSyQDUWNAKvhDDAri2uRrQ1qY+y1bMdLqyxRK+UstUxyqxTLU4xXiU2L3Mp6TUzsV82lK2xsDEuSSpzsAWmbix3sG80oDNtrpsy9K3Qr/C0AakKsli0QTAIsoutwrJrMR6t1iwjMBEsrC4npdI1h7AsNiewHqwPLz4s5bD2K4AvrbPDNJgyTrAkMvyvI60Utemr9LJosMYtdrGHsEOzwjBfqwkn4TEvIXcoDhlbNgewZjYZq2Ow4CzVHcmmGaNNKQOtrDVZNOGwSzHjr86vLrRDoGuxrLSlMkiv+q6es18tqa9hqWQwmC6ZLQKkijUDr7o1nbEMr3kruCwfrP8nEC0itJo0tDMksuQxyK3irxS0sZwssnOyNzFJsn+v7rNHL8WrCyt5MwGidSz1JWg1T62ENTir7bGDKfGjNqozJvmh76/rNAQ03LEJNHWtNaqPtL2rMbNmtOEz2K8oseWzSjFkqoQqMTFNLCsq4SFqNgmyCTcnrUGxgzBJLbKwsiJlLyawJzJoNLuvBjHpsfKwabQzGXqwSbQ7MXmwuK1dsNMu6K9CG8Yv3CwFJPSZuTVAsWQ2FK9BryotUCj4rpks7DCbsEAzUjPGsRQ0JK/Gqrq0OKxOseezqzEvsc+uNLRtMQuu1ycsL0cqkCw9n+U2x6/hNbivwq4lLy2o/6+DnSYtdbEoNJM0D7OtMa6qb7AytdOs7rPPscsv4a7vrEew1DEorSks/y9pJBkt4agRNj+u1zU/seysVy3uJ7awMqwpLhevKjbKMi6xAzP0rBOuxrSRqsSxALRdLByxErCOsTwy06wpLOkwWShKKwAnRDXJrg42xbEzsVMryC3tsGQtbS1jrw00TjT/scgwLrBcr+G0EK7/sQO0EjLRr46wg7AFMyqtmysoMk0YWCoQJ6Y1xa6SNeyxfK2LMAEoh60AmT4tTax5NLsxMrHVMzyuVanHtK2op7OgtE4zFrDBsVeyDTGHsMwo0zEvLcAnOCe7Ne2u8zbEri2viy5hJaitOiikLaGxoTSoMc2yWTLkqLCwN7VFqKeydrQMMKWwtasvsuEwla3BLAIwFy4jJa4dCTa9sMY2D60yr54tACkssAMmHzAVqWU0FzJ1scYyZa+arEy0Sa7Ks2C1cjANsBOwOLDmLhqwFilBMc0oSy3Jm482fK5zNWyw46wgLskjMa+VJhgpn7EmNeozQLP6MeWra660tBWi5bOBsfUv5rBdsIuzJC2RprInfDNOnO8po6JbNaGtIDb9sG6u5y90KleNoSrxL4CttzQhMj+zvTHnrwqqY7Ssr96yoLS8MQqwaLIDswgxBq5gLdgxCCzknIgplTVsrek0j7IisAkw3KpnrGUttDG1rto1ozNzspgxu6lZsOe0Ma1BskWzgS+nsXGwVLIIMJesfCtIMhgnyyyhHGI2fa6ONZOs3LHrLQwbm6UrJTkno7FyNc4yr7ELMgitD678tN6nALNwtHQufLHtqqiyYzM3qwEqWS9xKqcpbiNNNqGt5TX+rCOw6C1yIX2utCpCMOOvmzRCNP6ylDECsNqpPrTrq1K0CLN8ME6xcrEYs10x2KxnKk8vDysUKZcmPDYYrtU1PrC6rf8uoqzTrMkuCiwAsJ40KjJ/tBEyB6mWsKS0nqRXs+2yUjApsxatVbI2MLiqIyyWMmcsbCw3LKQ2ybDSNe+vB624KsGoSbFaLM4sGLA1MyQzLbDtMw+x1a/YtYus2rAVsgUw7LGkr/ux9zDqo6MmUDKJJZ0nYS5oNV2v2TVCrLOvKDBJqa2lNStFKWquYzZIMSexZTHFrVmwyrWzpS2ylLQpMMux2bDwsSIwXavUKkExUS4kLLMoBja6r8s14K3asLIrICggrWgl7C17sOE02jMStOAwXK8qsAqyhaYSsvqzli8MtAiwzrIIL+ujwh00NLocRS2PKB01+auYNUWxDLDkKXOoVKSHLB8sqbD0NAk1FLINMfGuN6+StS6lD7J9tKcvD7DirEqzcjLOq+wlLjKVLG8tsiGiNTGx8DUXsgqvRy2ZK2OwfilmLtmwozEtMl+xazQ0rZanY7UJqZCyKLLzMWiwcK9StH4xJa68LHgxCy2vKikt9TUXse41O7BirMUo0qb5sAQvQypgshM08DN1szkzFq/Ur2y126zQseuxKDHGscWusq5MMC6pHi1MMV8pXCYELCg2prBKNXaw760ZL1ehd67MqJ4kRq8VNpIw6LDiMr+saqtrtYEhx7JCtNQvk7GPrzGyJTEprBItpzJRI+YtgSuYNpqxAzZLsIysuS0fKP+uy6tJHD+w3TVZM8Wv0zD1rGqscLXuoYmwU7N8Lxay0LBmstQwo6sHK/0vjSWoKR8lfzb7sQM2QLBnrw0sxqZmsf8tXS1ysTs0gDP2sh80ka49r0q0Yqzpsoay0S+FsMSt3a8hMROlHScPMgscyyfYLHk2x7BVNmqwS60lLnKsabA6KgctSLGLNWo0hLNPMT2r264wtAypDbLWs4wuAbHcr+atxSntqqkrhDEOJMsuWqRBNmmvmDbjrRGt/C6RKemv2C3dLEuz8TQxMg2yiDDTr3uv+rNMJNGyXrM2MHWxT68zs90uTKwZIzwyDCqwLLopKzXOr7E19K6/rkAwQqK8rjYusS4nsNs1ATLpsr0ytanErtO0razLsqm0yS7Xsk2tdbHBMdatPh/QMOwuAioIKbE1s691NiCvBbDdLcIoTLIAKvYtnq0HNIs0OrLqMYevOLDmtMutvLEGtLkwqq8Pr/+wfjETr06jLjFqlKUpCySeNs2snzWZsOewKS48J2emfitbIw+uTDRLMaCyTjIlr8esb7Q7rKayUbWNMliuwrGMsbcy6Kz4K2Qx2ylvLrqWDDbXsbo1z62/sFQtKC2RrjSm8iVNsQk1aTN7sEkwG7Cur1i0mapHsDO0SDHhsHKuG7NOMrGuySthMy8p6i3voeA1va6QNTWxxK3FK/GYIK18LPcvALFBNEs1arJ/MPuuKq1FtfOoR7P9s9wqbbGVrqSx6zDLqcss5jKWHPgsDKOzNvuw5zUzsAuvADBvK+uvL6WLLkaxgzTHNKivhzG3rhqvz7Q+pwuyL7MULyGyCrBbsewuha2dLewwTy5fJpgt3DUJsKQ2H6wmsHMsTSgVse4pGy3Jrlk1pzMqs8gwgq4rqvKyeao7stS0ByzXsvGvvrLyMHGrpyg2MC4syy2LpVg1nK48NY2w2rDpLI6n5aVPJVwwY7LFNGczGLPqMUSrobEhtNOo3rEqs64wEbJYsPyyLjNjqxkrojNILx4msSWFNhqykTYdsBGsVS//IbavpinaLCyqRTPXMlWzdjPzrIueFLXqqfeyArQhLkCxl62TsmIwLK1CqZwwlC4yLjChADVBsE01a64arsstnStOsCyiCSg0qh023TLYsKAybq2ar0u1/aTvsu+zri2Ms/2sA7PeMa2s2qEMM5Qt7ymiKE01xa+/NH2x27ECLUemi6r/qO8spbCVNEw0BbMyNIwcbK6YtM6osbMEtD8y07IrrKmxEDGrrOMtwjFrLLcoIiSkNYas6DTCsxewQi9BJnuu/S2MMKKx5zTVMZuzUTIbITywZbQEqTWzHbMpMdiwQK/Cs08wqK3rLhky0CuhKiygPzYUsU82Za+MrMQvJi2Ir6gspC26rRY0gzOqssEx7K2AqXO0h6zeswazFy9QsCWwBbSaMVax4yoxMHwppi5HKrE0WrCtNFuw/bChLWIpaKxXHVItfrIXNlUzt7AjNKerfaputNarOrSzs8YxjrE/r2Kyry/Hr3QnvjKlKsYrTSJXNeivTDYmsUascCwsLLysfitALcWzGjUHMtCytTKcrUuusbOxqRWzn7OdMICzxagrso0vDa4uKSczHyYMKXwlUjaurzg2YLIhr3owHymqsQ8qRTCbrfk00zNoskYxna3TrrCz963/sXW0RzBCrzWv/7BRL7evqSgQMawubSlCGAg2H61iNtevGqwuLQIrjLAyK2EpCrH2NPsyD7P8Mcat9LA0sxqh77INtHYuwbIAry2z0i9Ap+Oc9TI9KV0t/CkENkexrjXdsDevfiwoKzewTKnxLiCvhjWKM+SvfjFyrpWsq7R3qLOxHbS/MLuxcq6gs6Uxl66kJB4xNC5rJ00m5TWhrUU2A6/erG0tf6XgrbEnXTCVsOg0yjI+szUy6Ky2sGy0L6u4swG0bC5bspWvVLFUMBiiwqhBM9OdiCxOKEI2D7HMNWWvSLAiJ6QlGLDTK68ujrB8NHA0GrLeMJewrK3MtDGnc7HVs8kv+7C6sCSxgzEEqpEpqzOuLSsmG5hMNTWvBDVbsYqwWC5CG12jVSV5Loiy2DTVMmOz1DK8qs+ud7QUoTyzmrPAMKuylK3SsqEy9q10L30ynibeLWAqmDWQsd01d68jsAgtjZ7MsEcpyC2tsbkz/TNmsQQ0EK7irbi0H632s/yy2TD1sQCs0rAjMnytSSwUMnIhbSMjJ2w2ra9mNiKqabAFLcKjBagrKqUotK+vMyg01LHDM4yvtKwqtE6l+LEHs3AzP7DLsf60ti/HqlSRZS7ZHmIttSfLNcewcDbWrNuu2SxmITqyMypILnOwsDRtNIaywjFSr2ywHbT9pE+ybLQcMIqx/6xasEwwdq44KswxIZ8fLfkoTTb2sW013rB3rxcogCnZshwtHS6zsmM1ITSIsoYxr65Grf2ymqwssXizVzAtsU+u9LB5Mcillip+MbikVyevnk82Kq5iNuGtP7IdLlUmrq24KZ4rwbB/NWw0TLEJM12vfq+1s96qarL5sysx/68JrpexXDAiru+lci/2Kb4kMihwNoyskTZRruqrECzeqgGq7ypRJUCxcjUoMiqy0jAtq96v97SOK6+y5rN2MA6yNLCKs40sCKb+IlgyPimcJiugvzWrrYE11KWSsWUucyX9rrQeQTAgrd00djMXs6cxBK/ZEjG0GKlrtOC0jDB5sletPrK/McirvaiqMvEmZCQ7Kxk2Nq+XNc+vpLAfL2cqrKy/pWYvOrL4NEkznLJAMdKp96/5szesdbIQtScxC7FPrHiyfDCfqkgo1DJKL5Uoay3CNC2woTUXsSGwgSxXpCespChZLi6wzzUUNESxyTJRrx+wxbQbrKWwS7I6MCazLbLfspsw6quHKJIySy7aKR4s5zR4sMQ0w7DnsAAvbCSFr24pCCw7sCE2/jKIsIk0D67krXC0wqtNs42ySzCNsjGxtbIKMHassyYOM08ngizypw81Dq+sNVWviK4RLGeojK4LLWEvQa3HNB40VLJSM4WvLLC8tMeUvrJZteku87AbrRmykDIPqzAe0zIlLjYsgyHfNM+uBDY0seGuSiw3KQmxSC2QL5qupzPVNO2xmTFKr52tY7UXqeyyEbRdL1KzDq5ysSsxo6vKK7Ay2CavKqckAjaTscU1/bEMr7ktiistr0csWS9LsjI0PjTksBExTbC5rNuyBKydssS02C2Qso2rmbEVMXermy14M0IpCSUDK+o1Dqz3NYawFrAWLcYeeKfMLI8v07F3NecxGbSXMDisxa1xtLycJrNptLAwm7G6r/WyWy7ZqfwpSzJZKVwsHyx4NkqupTVasVioQiyzmDywFCdlLVqw1jM1NFWw+jG1rp6wALV9qTizcLOLLy+0KbCjsZ8x1aVsL58wuh91KYgr1zWWrsc1dq/Mr1ou1Sttqe2ngi93sV01MjP1sN0xR65Br0200Kv8sra0fzDwsoKthbIJMXSqDx4dMgstqC3npXQ1Oq/hNR6vMa93MIUq0KxNLJ2dT7JcNPUxT7PdMo2w2LCRtHgrKLMCtEowFrDxr4iyvDFfrQgtejKxLa4pPBH4NZGtNTX1sRuu2i8zqAetgi5tLDax4TX1MTiysDJZlXywv7Rypqqz/bKYLX2y3K0Os2MxiK2kLREw3ywcK8MlBDZ8shY21a59rcIuyyp5sWYriS0mrpk0/jLashwzFa3opBK19azEskyzxi4NsZGsBrNGMcOsLajeMLkoqiwRF4I1trDnNZuvkqxTLmel6K3CJwUsfrCsNU80c7J3Mh+su7DSswapRbS6tJ8vr7H/rX2wDzE2rMorujC9K+kknydSNjOtETYzrvSvSSzYJgSsRIweL5+wkDQUMrexsTL2qk6wzrT7qM6zWrOwLEi0Cq/BslcxACUtKlgyECvgKo6oNTbjrvU1vK+JsSUsOSqdpBgs9SWhsVw09DORsZgzja8Xr3m0mKh7sg60hjJbrzOtWbPaMDWw9Ct7L9otcijbKck1W7AJNmGw+q0SLU8sD7CxJnotUrL8NRsz9LEtMXSwCq9fs0adGrGms98v9rG5sZmycC9VqQAhTjKNLWArgSkqNsKvETYUrI6vJSleJJumMSraH72xUTWFMQ608jH3rSutFrQnosKxkrQ9L7+zeK0tsx0wdqUdKMgyWiziKtokOza5sDM2pLBdrVkwASRaqwUtFS/9sK0z0jADtIcxZ6+RsGC0pKj6sjuzmi9usROwcbLMLy2rCC1DNJ8ojCzsJno2G7GmNSGwPbE8LCcsorDNJ7otMbGtNCg0TLLTLiOumK1dtDaszbH0s1Ix2rDerr6xfDJGq/goMDIRKucvniv2NSqxpzVjsR6sAiqHmjKwYC50K7mxHTXNM8+yJzGcrKyt/LR/qguyMrTkLbqxTa13sYQxJKv1K3UxKyq5JzEtGTbfrmI1OaZnsags8CoRrNseHSg/sLo0AzIWsXsw8K7kpme10KtatNq0FC94scWubbKkMmypSSx3M+4q/CqhKjE27bAtNsGu2q0NKrilQrHDKYQmw65qMz40frAnM6qwaa9stVSg0rH9s6owqrA6sM+xcDFSqCUltzJNMLcmOiDRNUWwlDYisJSsxSc5qhKsfyxFMKqz6jRFMhOyVzMzrCOw8bTioPGy7rHOMC6yq61ssTUsa6zKJFQxFC1LJxUreDZ2sOI1bq4wqtsr152yq1+SZCeVr4c24TFlsaUwaa8WpP+00qSPspa0VykespKvY7KXMBmqhCMaMn4bHCcPpAY1t69GNbuwTrHNKvMqn6zeLe0wNrDoNPIzmbIwMXiwLK2UtBaq7bGCtKsvV7HqrHuyeDPZqHOdWzQGqvot7CkUNV6wwjXNrM6vsyuSnr2sZCVLLyavBjVINJqxcDLgriex+LR3pQez9rR5MXqwTq2VsQozNK3UJpowFSiPJvAm4zXSskY2RLBvrtcs8Ci5sQgtMDABsHY03jN1sfkyM7HMrgez56bEsYu05jCTsIiuMbHVMB+uLCSDMfQsXCtDKRk2ubAXNuuto7FkKZgrg689KxQu27CsM6kzzbLqMZ2sVqlEtSOsrrFqtNovRLDtrgezCDM8q8IrmS+tKekosCG8Ne+ujTW5sYisLS6KmB2tWCo4LLSwljRGNGewwzL8rIOt87RTpF20MLSvLTCzbqwzskkvtay6LcAz3JtELdUnuDVfsbw1p7PMrS8tWyxIsPMsqi0Ns3M1tDMYsh0xsK3nqI+y4awDskS0zy19sNOsxbGIMlevhy3lMLksby0vKLA1UrC3NaWwzax2LWMqCa3aK5EodbKfNaEy/LLsMVCuTbDEsmuek7KVs5wvvbK6sEKzEy6YqQcoAzSfojgwsCJgNW6x3jW/sIKtdi3HLGiuIir1LLew6jSJNN6xczLHrCSvcLQhqk20YrN+LZKx2q02srcwQa5xLYkxjSmOLnUsMDaIru41na0rrpUsaacysCgp8yoYsEw0FDTUstcxrq2Tr0S1naxxtDi0zy4WsqqsbK+MLkmlwCywMigt+Z0YEG42CLH2NbuvzqzIKx4XmbAlKass46/CNIQzHbFkMj6wJq9KtNEmpbGktBMvKLKvrl+yBDCwqYspizOBL5csaSXuNG+wLjZdsLyp2SrpKDeu/yiqLsyyrzRQM0mwlDO8rh6wcrU1qROyGrF1MDazcLGismwxpayOJZgxlCCbKgArYjaOsLk1UayQscAp0SwRrZMk0igWsmgzKTWssPAxqq27rEG1lKDMsR6zADKCsXeu/rPLMS6rQSc5Lvso5C5+Kpc1oK2hNTqyAq3kK9UU36zkLokjPrGFNH001bEZMySuN6/UtJurdbRStEAwRrBUq/qxTTAbrgAuojCaJdMtJChbNWCxwDVaptuyFC13KCqrNyWRKuGw2DRXNPawTDOErZGt2LSCrVWy07RqMYWwMbDzseIxyakmKNcvYCpYFictrDX4rLA1w66FsKwvDqelq6cnMyghsI417jGiswEyZKUYr0q1kKkxtMW0fDCGsW6tZbC5L4iqyS7DMTYs0CsJHUE2ia8sNbmwELAZMJqgiK02J/Ys1rA4NTcz/LObMnmosK9ks5Or5LPHsswt57M6rcmyszE3qFwuHTGRKwQiYiyuNXOvSjZ2p2OuXy2xpF6kVCg5IQOxfDVAMQ6yJzKPrnevf7UmJj6yxLQWMDyzra/asX0wTp16KJkx+ymEKk+o2zUasJw1arBBslgueC0FsDkcQS4GsuUzsTQfsU4waK2Prh+0I6uNsmy0si4xsdKpJLEYNA6u7SvmMmIkNyzoJbU2OK/sNR6yJa7LLjgsU7DtqFQwebBXNI0zd7AcMDWtNK7XtJasPLNXswwwcLKCsLOwHTHpqy0wAjHPKuktmijhNZetvTUAsxCmFS79qO6sqi0dLV6yDzQeNA2zNjI6rJatLrVAqa6z5LN/LUCyq6v9sH8t9K1wMP4x8i8mMMOhdDWHrxs2CrAksBorwyP2rLsqGyXDsbU0JzLcsRszEK5osV+0SqF2syyzoy6xswuw/bA6MZCodywjM8kmQSqvIBI2yLBxNQmx+7AVL/om67AzqHwyYbB8NHozbbFNMdepqK8MtbKryK9rtBExsLEprKixtzLbrOYoFjGvLsQs4Ss9NYGw8jVssDewmSvoJAqyjSxEL9utGjMyNLezxDICsF6urbVlrt6wTrJTMvWwQ68nsR0y6qwbJ94wJStbIUEp3jWTr9c1Q65Br70vmyjbrUIpZi8Gr5M1BTLqsPQxQK8Kr9609apusruzIy2hs3awyLL3LwunQZjyM/ssYS1DHUg27K7hNIOw36znLxEfE64TKwolCLCrNY8zebT1MRCpTa/7s+CpL7Pms7ctPLJFsAmzsDCCp+gpPjKHLUIpGScCNoWvRjY4sE6uMi2Jp6GsxSwXKtKwRDUUMaGyUjJiqbKvuLVbJq6xQ7MbMOexE7CAs+kvHKmxLAAxcRf2KzMppjW0scY2G6y6rxkvySlbsPkeDjDmsEs0uzO9sBgylLA2rmO0WKkUsGK0tDFnsG6vBLTGMNCtXBfmMNUoaS2gKd41Q666NdetkbAYKlwkJbCsK5Qvra7ONM00DLQ4MAuw9K4ItQ2s0bF+tB8vWLBZrg2xhTB4qq6YDzPhnzQrvCY4NS6wHjYhr8au7Syklk6tspoOLi2vJDXZMRuxRjMQrSWvfrWCp2SvF7QqMSyx7rCktJYy2qlpLHYxuiQZK4yoyDQEsLU1fK16sKstVSakqWEsmC9grgQ2czNKswoxz7C/rb60aqxCr5mzdjDBsICtl7T7Mwut3amdMbEt3Cqdo0E1H6+pNX2xsq/QLKcqZ6vfHVcx0LE7NHI06LIxMWiuzK89tFuovLEDtKMwgbMErkOyyDCgqjIkKzStLa0kwShrNe2rpzXBqhOvlS+NpLqsCyyvKyesbjW5MeWz9DG3rKOw97Q8I6+zA7VnL0Gyz6/2skcxcagTIiYy/yhKLIskxDXRr3s2Cq1dsJQpqiq+rH4dzzB5r000+jQfsHUwQbEUsly0OCbJriG0bDH9sTqxpLMmMT+uZyVTLs8qVy7PoOY1t69UNWWwlq0PMaEsb7BuL5MvjLFMNb4yzrHbMGKtZrDDtB6rzrNgstMusrGzsH+yiC/1rXQsxDEnLM0pJyW1NrewJTWAsSiwni7aJl+xwSrNLg6wYzTAMQyzUTIcr8aspbSRq9exGLRDMBmyqa6zsIMxhKiuK5YzUC0wLE6ZqzXIrfI1FLGKqvowCiJnrBgwgCqosIM0pDFZtJUyhKl/sOm0magztEKzRzAusTiwyrIkMAusnizrMM4nLSOEoP41268ANgKwUbHlLxgsrrBRIOwvcLGiM6E0drCoMMutP682tNWtIrO3s80t8LL+rneumzEMrMAsOjRtJCcraSs2Nv2uKTZCr36t6S3oGOqvdKteLNyvszSoNC6xHzDkrBixTLUiFq6xY7QQMUyxnq4LsfsxfK4/LBcweKUjKPUaYjVusDg22q2HsbktgCverboqoTCisNI1djTssWsyYLAMrsyy7qtRsCe0qDK8rwOw5bO9Lp6tOam0Li4pFCknKrA1mK3bNRmtALDJLdcbf6+Boe8sq68fNTsxJbAyM3Owr67qtA2q1rNStdcw47HRrkCw+C92rM8uOzO4JwshOCobNvevCzbwp/6wWzA6Kp2suipxKyOwJDQ7MtKxjDFHsKir77RZqpOzNLS6LvCxL7Hqss8ycaSEKIEyqqV8KiUqtDVmsBY29q22rpYstStXrRIi4i2dsI40ojRjr2Mxaq7lsK605Kifs020xCwesu6tQbKNMu2rBiUKMxIryyxvldU1KrDlNa2s9LAQLgMljK9pK+gt8rBpNWw0U7LNMO6vK6eNtMyO9rL3sqouQLN4o7mzpDG+rL+o2C8ILfso3B2/NSmvbzbGrreu/i+wpqKrmCv5L9CwnzRXMlCyRDNXrIqwdrWLqfeyuLNMLi6ygqvmsUcxjq0tHQMx8SzRKG6m1TWHrq01i7Ggr4wuOyeMsJohEzHOrak0fjTTshQwfq/Drb20MqlXsZi0hTDJsGitPrLpMQGuFin+MYSnSiprLbk2LqwUNeqwdbA8LKWncK5kKSolLbA1NeIzGbOBMQWvV68YtbCr2bDqs/8x1K6ErxSyhDISqm0mjzHdnQQv3Cw2NhGuzTWqspSt3SpFHnGt0yopLxixtzN+M6SxJzEasKav9rSRqqOxD7S9MCKy2LBJsWMyMKxWL2gx2iiiKBQYYjXuqFE2aqr6r4UuBCS1qBAsPyxcsFM1qjIptFMwDa98sZy07SJnsdK0zi9TsZCuz7NJMh6ruSOpMbUsTCjUIfw1YKujNASxULAgLggpgq+dKv8w27CdNMQyGbSdMfqlxrC+tOys8LHys3suLLIArYazYDKPpBMn/DNGKh0oAihWNhKvLjZBsXeu5i38HTirXSh0LbepGTXZMoWzDzL2rb2pQbQ9rCayCLX+MHawI7F6so4wd61QGYIwVygSMEIneDUxsOE1n6/+r34tiKZyquIeKSvtsMY0FDVrsdcwBKzorSu0mqZrsyy1wjCKsMasyrIGMn2v3SLaMBAoIifhKpE1VK1SNgGxR6y8LcotRa3hKkItca2UM7Myj7LVMjSuCam1tPqs6bMXtA8y/7AcsjyzlzJmsB8s+C7WK88tAC8JNUewrTWhsKKszCsMKLuwOi7lKmmxzDS4NDuzIDLnqs+t8rTWq8eyX7TsLnSx0quwstQwta1EKvUwIKBmLf2kHzZprkc1E67FsOwt0SWCrzGpHzBzrMI0OjTRsGUxw67rr3u1F6qksYezwTB6sCuuobNXMyCtbaSEMt0qgDAQKxs2t63aNZayZKyELRCm66+AKKItObCXMyw09rMdMyGrwK0qtVyttLKZs4Uu17FnrSqxDzCPrY8vQTBCJiEugCYaNRqwhjWsriWwBi4QKs+wDKQeMEywrzRkM5av2DNpq6GvzLTQqRuyq7RIMn6x2LAos/Eyqq22KM4vXyhDLmMoUjWesY81bLHHrJ8ulCpEq/kmnS6Esg42/jEmsa0xuq8grTm076lUsluzpDAjsVqwsLJPLcuu8SNeNKEt2iSpqV41bLGsNksg6LCfLyUmway/JQ0ul603NII0yLE2Mz+w2a+AtFOdG7KNtJMwILAArbiyQjJusL2oOy3YLkEpCCKKNq2vPzawsHuuzC5mKBqvfCITMJWynzPcMkWyIjHCraOwxrSAqkmyTbJhLnCxi7B0sisxLaLiK6ky"
          },
          "labels": {
            "dtype": "u1",
            "shape": [
              150
            ],
            "data": "AgEBAQACAAIAAgECAQICAgACAAIBAgECAQICAQABAQACAAICAAABAQACAgACAgECAgEBAgEBAAEAAQABAAIAAAIBAgEBAQAAAAEAAQEBAgABAgEBAQAAAgABAgAAAAIAAAEAAAABAgACAQEBAAAAAQAAAQEBAgACAgEBAgEAAQAAAgICAAIBAAAAAQECAAIAAAACAQIB"
          }
        },
        "texts": null,
        "checks_passages": true,
        "text_fields": null,
        "features": [],
        "reads_tokens": false,
        "adapter": {},
        "first": null,
        "escalate_below": 0.0
      },
      "shows_nearest": false,
      "renamed": {},
      "rows": {
        "rows": 300,
        "bins": "/y7//zP//////zP////////v//////9t////////////iv8Y/4L//////////2n//////6z//////////2D//93///8J////Vwyt////K3b///////81W////07//////1b////////kRv+w////u/8K////////GP////8W/xSt//8wLf//////kP9nrv////////90///Q////////lf+L//+Y/5Zh//////9J/2Z61//g/////yj//3pIi///H1P/ov9S//9J/9L////F/zjA/////P+E////pEyb//////9pxv9M////F////////4n/////KP//1////0X/////////////ov/SqJj//////wLU4v//////////laj/wb9O/////////////3T/////5P////////9yWP////9R//8D/+4V////d////4X////n/8X///////+S/////8m1/2T/Rf9v////PBP//////////4j/////////////////////////////////of////////84////S///7ZX//8r//////////6L///////+g/8n//////5f///////////////9X//+pe1T/jLyS///4/////6j///8Mmf//vf//////Mv////9j////////////IP//Df//XGL/TP//fv///x3F////F/////+U////F5r///////8z/37////////////u2//////j/////////47/uHH//4X///////////////9E/////6L///////+a//88///Ecp//////RC6K+////3r/TP////////8IXf//dv//5vv//////////1iU/////wL//0n/68r/////////////////////Tf8xF////////////////////yT//////////////////2z//2j/2//////K//////+D/0Jw/8b/////////w///aaf/oP///0f//////////6X//8r//////z///////0r////c//////////8o////Zf///2L+/6n//8H/0ND//y7I///////e//+F//8fDf+s//////++////////Of////95NP///zz/////1p3/////////Mv//////////////////////Ghb//////4X/X/81/zD//////+j//27/////av//////gf////84///rmf/////W////VmL/bv////+9////////////////////////rGn///////+U/////3X///9mBvH///////+H/////5D//////1b//+//d/9TDP//CP//////Yf9YPP////////////8s/////w=="
      },
      "evidence": {
        "rows": 300,
        "messages": 300,
        "random_rows": null,
        "options_without_rows": [],
        "fitting_rows": 150,
        "compared_on_rows": 150,
        "methods": {
          "head": {
            "accuracy": 0.9533333333333334,
            "log_loss": 0.1321143423542098,
            "calibration_error": 0.012179705153619968,
            "micro_f1": null
          }
        },
        "learners": {
          "logistic": {
            "accuracy": 0.9533333333333334,
            "log_loss": 0.1321143423542098,
            "calibration_error": 0.012179705153619968,
            "micro_f1": null
          }
        },
        "passed_to_encoder": null,
        "tuning_may_help": false,
        "out_of_scope_rows": 0,
        "without_profile": null,
        "out_of_fold": null,
        "withheld_messages": 0,
        "withheld_rows": 0,
        "certifying_rows": 150,
        "certifying_rows_unread": 0,
        "certifying_messages": 150,
        "trial": {
          "accepted": 148,
          "errors": 4,
          "passed": true
        },
        "trial_on_messages": {
          "accepted": 148,
          "errors": 4,
          "passed": true
        },
        "option_bounds": [],
        "options": [
          {
            "name": "billing",
            "rows": 53,
            "automated": 53,
            "missed": 0,
            "answered": 53,
            "right": 53
          },
          {
            "name": "sales",
            "rows": 52,
            "automated": 52,
            "missed": 2,
            "answered": 52,
            "right": 50
          },
          {
            "name": "support",
            "rows": 45,
            "automated": 43,
            "missed": 2,
            "answered": 43,
            "right": 41
          }
        ],
        "unseen": {
          "accuracy": 0.9733333333333334,
          "log_loss": 0.09425550459195124,
          "calibration_error": 0.03232454619875707,
          "micro_f1": null
        },
        "automated": 0.9866666666666667,
        "rows_needed": null,
        "mix": [
          0.353333,
          0.346667,
          0.3
        ],
        "stages": [],
        "cost": null,
        "cost_in_seconds": false
      }
    }
  ],
  "sha256": "09f9b39e8dc7576a4d3f5257ecb127b237056f88e7f41dc93928cc11e4379f9e"
}
